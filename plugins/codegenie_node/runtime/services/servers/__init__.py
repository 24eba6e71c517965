"""One file for each service. The module's `SERVICE` is found under the file's name."""
