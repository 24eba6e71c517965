"""Which versions to move to, for any Node package manager. A manager adds a LockEditor."""
