"""The one path by which anything reaches the scene. Start at `pipeline.call_tool`."""
