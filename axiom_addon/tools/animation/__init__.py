"""Keyframes, ready-made motions, shape keys and physics."""
