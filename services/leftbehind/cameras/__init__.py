"""Reads cameras, picks their best frames, and tells rides from what they show."""
