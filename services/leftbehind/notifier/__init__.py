"""Joins a ride's cameras into one verdict, which no other service writes, and delivers it."""
