"""Looks closely at each change, then names and outlines the items."""
