"""The lived-in scenes, each in good order. A task's own setup adds its fault or its selection."""
