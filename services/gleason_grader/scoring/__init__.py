"""From a map of Gleason patterns to a finding, score and grade group. Pure: no I/O, no models."""
