"""Teaches a face network to read the band of the eyes alone."""
