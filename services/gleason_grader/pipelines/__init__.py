"""A pipeline is data: its manifest, and the steps before and after its networks."""
