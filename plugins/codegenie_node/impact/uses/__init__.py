"""Where a project uses a package."""
