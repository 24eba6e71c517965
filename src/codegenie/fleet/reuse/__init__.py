"""Giving an earlier outcome again, for as long as all that it was made from is the same."""
