"""Shader, world, geometry and compositor node trees."""
