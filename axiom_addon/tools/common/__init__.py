"""Code that the tools of several domains share. This package defines no tool."""
