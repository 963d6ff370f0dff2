"""Blender's side of the connection to the worker process."""
