name: Charthouse check
description: Fails a change that would alter a published version or publish a broken one.

inputs:
  path:
    description: The registry's root in the repository.
    default: .
  args:
    description: More flags for `charthouse check`, split at white space, such as `--online`.
    default: ""

runs:
  using: composite
  steps:
    - name: Look for charthouse
      id: program
      shell: bash
      env:
        ACTION_REPOSITORY: ${{ github.action_repository }}
        ACTION_REF: ${{ github.action_ref }}
      run: |
        if command -v charthouse; then exit 0; fi
        echo "$RUNNER_TEMP/charthouse/bin" >>"$GITHUB_PATH"
        if [[ $ACTION_REF == v[0-9]* ]]; then
          release="$GITHUB_SERVER_URL/$ACTION_REPOSITORY/releases/download/$ACTION_REF"
          status=0
          sh "$GITHUB_ACTION_PATH/../download" "$release" "$RUNNER_TEMP/charthouse/bin" || status=$?
          # Build from source only if the release has no binary for this runner.
          if ((status != 2)); then exit "$status"; fi
        fi
        # Hash the source for the cache key: a ref such as `main` moves, and hashFiles sees only the workspace.
        cd "$GITHUB_ACTION_PATH/../.."
        key="$(find . \( -name .git -o -path ./target \) -prune -o -type f -print0 |
          LC_ALL=C sort -z | xargs -0 git hash-object --no-filters | git hash-object --stdin)"
        echo "key=charthouse-$RUNNER_OS-$RUNNER_ARCH-${ImageOS:-}-$key" >>"$GITHUB_OUTPUT"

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
      run: |
        # Build outside the workspace, where the pull request's own Cargo and rustup settings would apply.
        cd "$GITHUB_ACTION_PATH/../.."
        cargo install --locked --path . --root "$RUNNER_TEMP/charthouse" --target-dir "$RUNNER_TEMP/charthouse-build"

    # Save the cache now, because a job that fails the check saves nothing when it ends.
    - name: Save the build
      if: steps.build.outcome == 'success'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/charthouse
        key: ${{ steps.program.outputs.key }}

    - name: Check the registry
      shell: bash
      env:
        CHECK_PATH: ${{ inputs.path }}
        CHECK_ARGS: ${{ inputs.args }}
      run: |
        set -o noglob
        # shellcheck disable=SC2086 # The flags are meant to be split.
        charthouse check --format github --summary "$GITHUB_STEP_SUMMARY" $CHECK_ARGS -- "$CHECK_PATH"
