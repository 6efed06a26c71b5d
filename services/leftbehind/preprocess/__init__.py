"""Decodes and aligns two photos, and judges whether they are usable."""
