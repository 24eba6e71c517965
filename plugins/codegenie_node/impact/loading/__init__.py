"""Loading the project's modules, and trying its uses of packages, on both sides."""
