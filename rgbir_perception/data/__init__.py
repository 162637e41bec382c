"""Datasets and the simulated rig."""
