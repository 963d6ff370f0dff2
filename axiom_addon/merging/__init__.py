"""Carrying the differences between two states of a datablock over to a third, which has changed meanwhile."""
