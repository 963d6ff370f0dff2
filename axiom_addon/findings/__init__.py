"""Checks for faults in the scene after a step has run. docs/findings.md lists them."""

# Importing a module registers its checks.
from . import animation, assembly, colors, geometry, modifiers, nodes, visibility

__all__ = ["animation", "assembly", "colors", "geometry", "modifiers", "nodes", "visibility"]
