"""What a package manager must do, and the downloads and releases that all of them share."""
