"""Capture's HTTP calls. Every failure is JSON with one field, `error`."""
