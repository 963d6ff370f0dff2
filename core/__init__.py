"""Code that Blender and the worker process share. It uses only the standard library."""
