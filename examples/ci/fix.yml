# Save as .github/workflows/fix.yml. Replace OWNER and REF with where you keep codegenie.
# Turn on "Allow GitHub Actions to create and approve pull requests" in the repository's settings.
name: Fix vulnerabilities

on:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:

permissions:
  contents: write
  pull-requests: write

concurrency: fix

jobs:
  fix:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5 # leaves git the credentials for the push
      - uses: actions/setup-node@v5 # for pnpm, Yarn and Bun too, which codegenie downloads
        with:
          node-version: 22
          package-manager-cache: false
      - uses: OWNER/codegenie@REF
        with:
          command: fix
          args: --pr
