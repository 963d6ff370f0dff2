"""Shots, skies, atmosphere, the grade, and passes for compositing."""
