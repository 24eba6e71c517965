"""What a repository's CI and compose files declare. Each system's reader gives the same shape."""
