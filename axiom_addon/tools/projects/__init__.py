"""Long jobs in stages that survive a crash, and the components and detail that such jobs are built from."""
