# Save as .github/workflows/code-scanning.yml. Replace OWNER and REF with where you keep codegenie.
name: Scan dependencies

on:
  schedule:
    - cron: "43 4 * * *"
  workflow_dispatch:

permissions:
  actions: read # the upload needs it in a private repository
  contents: read
  security-events: write

jobs:
  scan:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - if: hashFiles('**/bun.lockb') != '' # only Bun reads it, and npm downloads Bun
        uses: actions/setup-node@v5
        with:
          node-version: 22
          package-manager-cache: false
      - id: scan
        uses: OWNER/codegenie@REF
        with:
          command: scan
          args: --format sarif
          output: all.sarif
      - id: filter
        name: Leave out ignored advisories, which GitHub would show as open
        if: always() && (steps.scan.outputs.exit-code == '0' || steps.scan.outputs.exit-code == '1')
        run: jq 'del(.runs[].results[] | select(.suppressions))' all.sarif >codegenie.sarif
      - if: always() && steps.filter.outcome == 'success'
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: codegenie.sarif
          category: codegenie-scan
