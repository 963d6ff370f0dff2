"""Making and editing geometry."""
