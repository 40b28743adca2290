name: Charthouse check
description: Fails a change that would alter a published version or publish a broken one.

inputs:
  path:
    description: The registry's root in the repository.
    default: .
  args:
    description: More flags for `charthouse check`, split at white space, such as `--online`.
    default: ""
  install-only:
    description: Whether to put `charthouse` on the job's PATH without running the check.
    default: "false"

runs:
  using: composite
  steps:
    - name: Look for charthouse
      id: program
      shell: bash
      env:
        ACTION_REPOSITORY: ${{ github.action_repository }}
        ACTION_REF: ${{ github.action_ref }}
      run: bash "$GITHUB_ACTION_PATH/install" find

    - name: Restore an earlier build
      id: cache
      if: steps.program.outputs.key != ''
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/charthouse
        key: ${{ steps.program.outputs.key }}

    - name: Build charthouse
      id: build
      if: steps.program.outputs.key != '' && steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/install" build

    # Save the cache now, because a job that fails the check saves nothing when it ends.
    - name: Save the build
      if: steps.build.outcome == 'success'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/charthouse
        key: ${{ steps.program.outputs.key }}

    - name: Check the registry
      if: inputs.install-only != 'true'
      shell: bash
      env:
        CHECK_PATH: ${{ inputs.path }}
        CHECK_ARGS: ${{ inputs.args }}
      run: |
        set -o noglob
        # shellcheck disable=SC2086 # The flags are meant to be split.
        charthouse check --format github --summary "$GITHUB_STEP_SUMMARY" $CHECK_ARGS -- "$CHECK_PATH"
