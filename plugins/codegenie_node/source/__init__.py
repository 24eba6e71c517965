"""What the code says: syntax, imports, uses, and the commands in a script."""
