"""One module per command. Each has a `command`."""
