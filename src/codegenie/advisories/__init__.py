"""Known vulnerabilities: OSV records, indexed on this machine."""
