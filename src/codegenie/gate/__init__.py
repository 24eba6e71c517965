"""The gate: plugins, settings, and the runner that folds their signals."""
