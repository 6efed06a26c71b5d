"""Measures what a pair costs, here and with the baselines. docs/performance.md has the method."""
