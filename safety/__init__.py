"""The rules for scripts, and the checks that enforce them. This package uses only the standard library, not bpy."""
