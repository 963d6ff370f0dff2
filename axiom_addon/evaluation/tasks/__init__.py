"""The suite. Importing a module registers its tasks."""
