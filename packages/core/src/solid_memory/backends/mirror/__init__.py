"""The files in which this machine keeps its copies of pods."""
