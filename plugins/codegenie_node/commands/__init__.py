"""Commands that the Node plugin adds."""
