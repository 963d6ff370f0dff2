"""Finding, fetching and checking asset packages. Nothing here imports bpy."""
