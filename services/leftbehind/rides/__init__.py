"""A ride: its record, the pure function that decides its verdict, and where it is stored."""
