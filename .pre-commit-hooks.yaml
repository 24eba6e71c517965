- id: codegenie-verify
  name: codegenie verify
  description: Judge whether what is staged is fit to commit.
  entry: codegenie verify --staged
  language: python
  pass_filenames: false
  # Without this, a commit that only deletes files would not be judged.
  always_run: true
  stages: [pre-commit]
  minimum_pre_commit_version: "3.2.0"
