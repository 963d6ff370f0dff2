"""A professional's tasks on lived-in scenes. Scenes and judges use plain bpy, and none of Axiom's measuring."""
