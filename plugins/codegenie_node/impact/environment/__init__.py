"""Where the project says that it runs, and what its installed packages ask for."""
