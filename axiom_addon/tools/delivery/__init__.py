"""Getting work ready for a game engine, the web, a 3D printer or a render farm."""
