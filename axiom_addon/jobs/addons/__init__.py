"""Trying an add-on, or a script that registers things, in a second Blender on a copy of the file."""
