"""Scripts, the artist's texts, add-ons, and work on many files."""
