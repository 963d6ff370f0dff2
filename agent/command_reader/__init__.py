"""The reader of commands, a `Model` that only agent/models.py knows of. reader.py says how the parts fit."""
