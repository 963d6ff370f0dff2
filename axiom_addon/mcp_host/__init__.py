"""Blender's side of serving outside clients. The worker holds the ports, and passes their calls on."""
