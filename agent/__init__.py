"""The worker process: the conversation and the loop that drives a model."""
