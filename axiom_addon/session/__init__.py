"""Blender's side of the exchange with the worker."""
