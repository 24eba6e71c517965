# Add to .gitlab-ci.yml. Set CODEGENIE_SOURCE to where you keep codegenie.
# A full jail needs a runner that allows user namespaces; see docs/reference/jail.md.
codegenie:
  image: node:22-bookworm
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    CODEGENIE_SOURCE: git+https://git.example.invalid/OWNER/codegenie.git@REF
    GIT_DEPTH: "0"
  before_script:
    - apt-get update -qq && apt-get install -y -qq python3-venv
    - python3 -I -m venv /opt/codegenie
    - /opt/codegenie/bin/pip install --quiet "$CODEGENIE_SOURCE"
    - export PATH="$PATH:/opt/codegenie/bin"
  script:
    # The first is set only where the pipeline runs on the merged result.
    - base=${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}
    - codegenie verify --base "$base" --head HEAD
  artifacts:
    when: on_failure
    paths: [.codegenie/logs]
