name: Charthouse publish
description: Checks a chart and pushes it to a registry's git repository, in place of `helm push`.

inputs:
  path:
    description: The chart's folder or .tgz archive.
    required: true
  to:
    description: The git URL of the registry's repository.
    required: true
  token:
    description: A token that may push to that repository, if the URL starts with https://.
    default: ""
  branch:
    description: The branch to publish to, if it is not the published branch.
    default: ""
  version:
    description: The version to publish as, if it is not the one in Chart.yaml.
    default: ""
  app-version:
    description: The chart's appVersion, if it is not the one in Chart.yaml.
    default: ""
  propose:
    description: Whether to push a new branch for review instead.
    default: "false"
  dry-run:
    description: Whether to check the chart without pushing it.
    default: "false"
  args:
    description: More flags for `charthouse publish`, split at white space, such as `--root registry`.
    default: ""

outputs:
  outcome:
    description: "`published`, `proposed`, `unchanged`, `checked` (a dry run) or `failed`."
    value: ${{ steps.publish.outputs.outcome }}
  name:
    description: "The package's name."
    value: ${{ steps.publish.outputs.name }}
  version:
    description: "The version's number."
    value: ${{ steps.publish.outputs.version }}
  branch:
    description: "The branch that has the version, or that it is meant for."
    value: ${{ steps.publish.outputs.branch }}
  proposal:
    description: "The branch for review, with `propose`."
    value: ${{ steps.publish.outputs.proposal }}
  commit:
    description: "The registry's commit that adds the version."
    value: ${{ steps.publish.outputs.commit }}

# A composite action can't use another action of its own repository, so these steps call the same script.
runs:
  using: composite
  steps:
    - name: Look for charthouse
      id: program
      shell: bash
      env:
        ACTION_REPOSITORY: ${{ github.action_repository }}
        ACTION_REF: ${{ github.action_ref }}
      run: bash "$GITHUB_ACTION_PATH/../install" find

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
      run: bash "$GITHUB_ACTION_PATH/../install" build

    # Save the cache now, because a job that fails the check saves nothing when it ends.
    - name: Save the build
      if: steps.build.outcome == 'success'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/charthouse
        key: ${{ steps.program.outputs.key }}

    - name: Publish the chart
      id: publish
      shell: bash
      env:
        PUBLISH_PATH: ${{ inputs.path }}
        PUBLISH_TO: ${{ inputs.to }}
        PUBLISH_TOKEN: ${{ inputs.token }}
        PUBLISH_BRANCH: ${{ inputs.branch }}
        PUBLISH_VERSION: ${{ inputs.version }}
        PUBLISH_APP_VERSION: ${{ inputs.app-version }}
        PUBLISH_PROPOSE: ${{ inputs.propose }}
        PUBLISH_DRY_RUN: ${{ inputs.dry-run }}
        PUBLISH_ARGS: ${{ inputs.args }}
      run: |
        set -o noglob
        flags=(--format github --summary "$GITHUB_STEP_SUMMARY" --outputs "$GITHUB_OUTPUT")
        flags+=(--message "From $GITHUB_SERVER_URL/$GITHUB_REPOSITORY/commit/$GITHUB_SHA")
        for pair in "propose=$PUBLISH_PROPOSE" "dry-run=$PUBLISH_DRY_RUN"; do
          case ${pair#*=} in
            true) flags+=("--${pair%%=*}") ;;
            false) ;;
            *) echo "::error::${pair%%=*} has to be true or false" && exit 2 ;;
          esac
        done
        # shellcheck disable=SC2086 # The flags in PUBLISH_ARGS are meant to be split.
        CHARTHOUSE_PUBLISH_TO=$PUBLISH_TO CHARTHOUSE_PUBLISH_TOKEN=$PUBLISH_TOKEN charthouse publish "${flags[@]}" \
          ${PUBLISH_BRANCH:+"--branch=$PUBLISH_BRANCH"} ${PUBLISH_VERSION:+"--version=$PUBLISH_VERSION"} \
          ${PUBLISH_APP_VERSION:+"--app-version=$PUBLISH_APP_VERSION"} $PUBLISH_ARGS -- "$PUBLISH_PATH"
