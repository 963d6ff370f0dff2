"""Projects: long builds in stages that survive a crash, and the components and relief that they are built from."""
