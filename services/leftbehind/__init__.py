"""Finds what a passenger left in a taxi, from photos taken before and after the ride."""
