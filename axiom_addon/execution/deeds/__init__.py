"""Works out what a step did, for its line in the panel, from what it was seen to run and what changed."""
