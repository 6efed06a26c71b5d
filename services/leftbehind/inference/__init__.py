"""Runs the change network, in batches, on Ray Serve."""
