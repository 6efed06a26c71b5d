class ModelError(Exception):
    """A model cannot be found, loaded or understood."""
