"""Running a project's tests, reading their results, and comparing two runs."""
