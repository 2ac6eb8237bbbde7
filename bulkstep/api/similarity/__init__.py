"""What `similar` and `recommend` do around their programs."""
