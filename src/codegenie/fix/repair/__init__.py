"""A model proposes the edits that an upgrade needs. Only the gate approves them."""
