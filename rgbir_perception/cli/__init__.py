"""`rgbir`: one thin module for each subcommand."""
