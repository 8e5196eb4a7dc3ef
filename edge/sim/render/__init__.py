"""A software renderer for the simulated camera. It needs only NumPy and OpenCV."""
