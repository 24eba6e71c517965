"""Running the project's own compiler, and telling new errors from old ones."""
