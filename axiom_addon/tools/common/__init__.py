"""What tools of several domains share. It holds no tool."""
