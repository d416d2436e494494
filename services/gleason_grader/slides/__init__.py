"""Opening slides, reading them at a chosen resolution, and finding their tissue."""
