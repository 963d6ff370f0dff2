"""Builds: objects that remember the step that made them, and so can be made again with other values."""
