"""Other programs' file formats. Importers and exporters run in a second Blender, which a damaged file may crash."""
