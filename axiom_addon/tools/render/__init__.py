"""Cameras, lights, render settings and renders."""
