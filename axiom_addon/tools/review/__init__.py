"""Looking at renders beside references, recording what was seen, and acting on it."""
