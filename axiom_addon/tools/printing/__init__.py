"""Preparing a model for a 3D printer."""
