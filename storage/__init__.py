"""What Axiom keeps on disk, with a module for each kind. docs/storage.md gives the formats. No bpy."""
