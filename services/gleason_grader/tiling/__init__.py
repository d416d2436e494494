"""The tiling service: read a slide, find its tissue, and stream what the networks say of it."""
