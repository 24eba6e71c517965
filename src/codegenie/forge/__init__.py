"""GitHub and GitLab: their repositories, pushing a branch, and its pull request."""
