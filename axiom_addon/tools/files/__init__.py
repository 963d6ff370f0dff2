"""Importing, exporting, saving and opening files. Every path goes through the path policy."""
