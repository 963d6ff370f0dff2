"""Reading an uncompressed .blend file that this Blender has just saved, to learn exactly what differs between two."""
