"""Which Node runs the project, and one side of a patch installed and built."""
