"""The code that runs in Blender's process, and the only code that imports bpy."""
