"""Training, scoring and export. Needs the `training` extra."""
