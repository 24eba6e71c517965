"""What the project asked of the moved packages while its tests ran, and what they answered."""
