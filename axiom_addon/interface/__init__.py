"""Where things are in Blender's interface, read from the running Blender."""
