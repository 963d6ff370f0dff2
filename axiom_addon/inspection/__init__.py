"""Reading the scene without changing it."""
