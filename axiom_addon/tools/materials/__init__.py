"""Colours, materials and textures."""
