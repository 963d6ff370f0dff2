"""The parts of an object or of the file that get_object and get_scene give in full when asked."""
