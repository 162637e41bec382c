"""Starts the detector node on two camera topics."""
