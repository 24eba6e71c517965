"""Static checks that a patch does not weaken the checks that judge it."""
