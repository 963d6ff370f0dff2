"""What both processes share. Standard library only."""
