"""Objects: reading, placing and organising them."""
