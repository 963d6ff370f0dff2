"""Limits on what may be generated, and what a call would cost."""
