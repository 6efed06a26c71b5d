"""Finds what a passenger left in a taxi, from photos taken before and after the ride."""

import os

# ONNX Runtime reports to Microsoft from the moment it is imported, and its own call to stop that
# does not stop the uploader. Here, because this runs before any module that could import it.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
