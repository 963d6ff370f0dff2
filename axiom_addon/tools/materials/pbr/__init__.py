"""Physical materials: texture sets, fine detail, and baking."""
