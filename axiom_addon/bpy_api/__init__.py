"""What the running Blender's API really has: the check before a script runs, and the hints after one fails."""
