"""The tools, a module for each domain. Importing a domain registers its tools."""

from . import analysis, docs, files, knowledge, materials, modeling, scene, scripting, seeing
from .registry import catalog, find_tool

__all__ = [
    "analysis",
    "catalog",
    "docs",
    "files",
    "find_tool",
    "knowledge",
    "materials",
    "modeling",
    "scene",
    "scripting",
    "seeing",
]
