"""Images, boxes and time, on NumPy and OpenCV alone."""
