"""Measuring a pipeline against known truth, by the served path."""
