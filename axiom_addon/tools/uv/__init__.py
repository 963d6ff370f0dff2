"""UV maps: unwrapping, packing and texel density."""
