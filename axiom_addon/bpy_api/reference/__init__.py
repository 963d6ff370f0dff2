"""The API reference, written from the running Blender."""
