"""Search over reStructuredText docs. Runs in the worker."""
