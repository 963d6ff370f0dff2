"""Gives the nodes that a step made a tidy place. `new_nodes.py` finds them, and `arranging.py` places them."""
