"""One conversation as Blender runs it, and adjusting its latest step."""
