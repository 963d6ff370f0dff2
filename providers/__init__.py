"""Models: a module per wire format, a table row per vendor."""
