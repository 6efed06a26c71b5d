"""Single pictures with a class for each pixel, as segmenters learn from and are scored on."""
