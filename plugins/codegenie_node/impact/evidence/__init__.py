"""What a model needs to repair a Node project, and which files it may touch."""
