name: codegenie
description: Prove that a patch is fit to merge, or upgrade vulnerable npm dependencies.
branding:
  icon: shield
  color: green

inputs:
  command:
    description: verify, typecheck, scan or fix.
    default: verify
  path:
    description: The project's folder.
    default: .
  base:
    description: The trusted revision, for verify and typecheck. By default the event tells it.
    default: ""
  args:
    description: More flags, split at white space. Quotes have no meaning.
    default: ""
  output:
    description: A file for the report, in place of the log.
    default: ""
  token:
    description: Fetches the base, and lets fix open a pull request.
    default: ${{ github.token }}
  cache:
    description: Whether to keep downloads, installs and advisories between runs.
    default: "true"

outputs:
  base:
    description: The commit that the patch was judged against.
    value: ${{ steps.base.outputs.base }}
  exit-code:
    description: 0 pass, 1 fail or findings remain, 2 could not run, 3 inconclusive.
    value: ${{ steps.run.outputs.exit-code }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.13"
        update-environment: false # the job's later steps keep their own Python

    - id: install
      name: Install codegenie
      shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/action/install"'
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}

    - id: jail
      name: Allow the jail
      if: inputs.command != 'scan'
      shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/action/allow-jail"'

    # A saved cache never changes, so the week in its key keeps the advisories from growing old.
    - id: cache
      if: inputs.cache == 'true'
      uses: actions/cache/restore@v4
      with:
        path: |
          ${{ runner.temp }}/codegenie-cache/advisories
          ${{ runner.temp }}/codegenie-cache/downloads
          ${{ runner.temp }}/codegenie-cache/entries
        key: codegenie-${{ runner.os }}-${{ runner.arch }}-${{ inputs.command }}-${{ inputs.path }}-${{ steps.install.outputs.week }}-${{ hashFiles(format('{0}/*lock*', inputs.path), format('{0}/npm-shrinkwrap.json', inputs.path)) }}
        restore-keys: codegenie-${{ runner.os }}-${{ runner.arch }}-${{ inputs.command }}-${{ inputs.path }}-

    - id: base
      name: Find the base
      if: inputs.command == 'verify' || inputs.command == 'typecheck'
      shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/action/find-base"'
      env:
        PROJECT: ${{ inputs.path }}
        CHOSEN_BASE: ${{ inputs.base }}
        PULL_REQUEST_HEAD: ${{ github.event.pull_request.head.sha }}
        TARGET: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha }}
        DEFAULT_BRANCH: ${{ github.event.repository.default_branch }}
        BEFORE_PUSH: ${{ github.event.before }}
        TOKEN: ${{ inputs.token }}

    - id: run
      name: Run codegenie
      shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/action/run"'
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        COMMAND: ${{ inputs.command }}
        PROJECT: ${{ inputs.path }}
        BASE: ${{ steps.base.outputs.base }}
        ARGS: ${{ inputs.args }}
        OUTPUT: ${{ inputs.output }}
        GITHUB_TOKEN: ${{ inputs.command == 'fix' && inputs.token || '' }}
        CACHE: ${{ inputs.cache }}

    # Also after a failure, which is when a run is most likely to be repeated.
    - if: >-
        !cancelled() && inputs.cache == 'true' && steps.cache.outputs.cache-hit != 'true'
        && contains(fromJSON('["0", "1", "3"]'), steps.run.outputs.exit-code)
      uses: actions/cache/save@v4
      with:
        path: |
          ${{ runner.temp }}/codegenie-cache/advisories
          ${{ runner.temp }}/codegenie-cache/downloads
          ${{ runner.temp }}/codegenie-cache/entries
        key: ${{ steps.cache.outputs.cache-primary-key }}
