"""Faults in work that ran. Importing a module registers its checks; docs/findings.md lists them."""

from . import animation, assembly, colors, geometry, modifiers, nodes, visibility

__all__ = ["animation", "assembly", "colors", "geometry", "modifiers", "nodes", "visibility"]
