"""What a script may do, and the checks that hold it to that. Standard library only, and no bpy."""
