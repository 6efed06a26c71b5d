"""A few rides through the real services, with pictures that come with the package."""
