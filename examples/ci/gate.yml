# Save as .github/workflows/gate.yml. Replace OWNER and REF with where you keep codegenie.
# It needs no secret and no write access, so it also runs for forks, Dependabot and Renovate.
name: Gate

on:
  pull_request:
  merge_group:
  push:
    branches: [main] # a new pull request can read only its target branch's cache

permissions:
  contents: read

concurrency:
  group: gate-${{ github.ref }}
  cancel-in-progress: true

jobs:
  verify:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5 # for pnpm, Yarn and Bun too, which codegenie downloads
        with:
          node-version: 22
          package-manager-cache: false
      - uses: OWNER/codegenie@REF
