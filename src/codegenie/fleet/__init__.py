"""`scan` and `fix` over many repositories, on this machine or on Temporal."""
