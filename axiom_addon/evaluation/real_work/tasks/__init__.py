"""The tasks, with a module for each scene."""
