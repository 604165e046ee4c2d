"""What every layer uses, and which knows nothing of doors."""
