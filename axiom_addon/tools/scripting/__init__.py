"""The artist's own scripts, add-ons, and work on many files."""
