"""Drills: real rides through real services, while something is done to them."""
