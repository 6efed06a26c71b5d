"""Proposes the regions in which two photos differ."""
