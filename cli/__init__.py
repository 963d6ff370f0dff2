"""The `axiom` command. It also runs inside Blender, so heavy packages are imported only where they are needed."""
