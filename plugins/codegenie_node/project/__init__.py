"""What a project's files declare: manifests, workspaces, lockfiles, ranges and tsconfig."""
