"""What an upgrade does to the code that uses the package."""
