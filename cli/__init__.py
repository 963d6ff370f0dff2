"""The `axiom` command. Standard library only at import time, since it also runs inside Blender."""
