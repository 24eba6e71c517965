"""A project's known vulnerabilities, and the difference between two sides."""
