"""Runs Redis and the six services on one machine, as `leftbehind up` and the demo do."""
