"""Alerts to people: who hears what, in which words, and through which channel."""
