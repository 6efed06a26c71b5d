# Each file in this folder is checked by a real API server. They also serve as examples.
