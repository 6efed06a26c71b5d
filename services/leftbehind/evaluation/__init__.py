"""Scores a model, on labelled pairs or on made-up ones, and calibrates it."""
