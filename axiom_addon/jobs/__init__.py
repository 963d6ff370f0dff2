"""Work that runs in a second Blender, so that the window stays responsive and a crash there loses nothing."""
