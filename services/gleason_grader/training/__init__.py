"""Data sets, networks, training and export. The only place that imports torch."""
