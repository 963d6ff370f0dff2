"""Armatures, constraints and skinning."""
