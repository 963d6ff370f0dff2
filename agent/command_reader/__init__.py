"""The reader of commands, for models too small to be left free. reader.py says how the parts fit."""
