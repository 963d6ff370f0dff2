"""Lists all that a script must change to work in this Blender. It only advises, so unlike check.py it may guess."""
