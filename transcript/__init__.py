"""A conversation as the user sees it, and its exports. No bpy."""
