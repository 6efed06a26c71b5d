"""A vehicle: its cameras, zones and known things, and what its rides have shown of it."""
