"""Finding known vulnerabilities, and removing them through the gate."""
