"""Files. Every path goes through the path policy."""
