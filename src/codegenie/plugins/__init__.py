"""Loading plugins, and the seams that they fill. `hooks` lists them all."""
