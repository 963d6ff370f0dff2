"""`axiom eval`: tasks, the judges that measure their results, and running a model through them."""
