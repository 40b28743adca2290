# Include this from an application's .gitlab-ci.yml, and extend the job with `rules` and the variables below.
# Store a token that may push to the registry's repository in the masked variable CHARTHOUSE_PUBLISH_TOKEN.
.charthouse-publish:
  # If the image has `charthouse` and `git` on its PATH, the job skips the download.
  image: buildpack-deps:trixie-scm
  variables:
    # Replace OWNER with the account that holds your copy of Charthouse.
    RELEASE_URL: https://github.com/OWNER/charthouse/releases/download/v0.2.0
    PUBLISH_PATH: . # the chart's folder or .tgz archive
    PUBLISH_TO: "" # the git URL of the registry's repository
    PUBLISH_ARGS: "" # more flags, split at white space, such as `--version $CI_COMMIT_TAG`
  script:
    - |
      if ! command -v charthouse; then
        folder=$(mktemp -d)
        asset="charthouse-$(uname -s)-$(uname -m).tar.gz"
        (
          cd "$folder" &&
            curl --fail --silent --show-error --location --retry 3 --remote-name-all "$RELEASE_URL/$asset" "$RELEASE_URL/SHA256SUMS" &&
            sha256sum --check --ignore-missing SHA256SUMS &&
            tar -xzf "$asset" charthouse
        ) || exit 1
        export PATH="$folder:$PATH"
      fi
    - |
      set -f
      # GitLab restores the reports of earlier jobs, and they would become part of a chart at the top of the project.
      rm -f charthouse.md charthouse.env charthouse.xml
      report=$(mktemp)
      # shellcheck disable=SC2086 # The flags are meant to be split.
      CHARTHOUSE_PUBLISH_TO=$PUBLISH_TO charthouse publish --format junit --summary charthouse.md --outputs charthouse.env \
        --message "From $CI_PROJECT_URL/-/commit/$CI_COMMIT_SHA" $PUBLISH_ARGS -- "$PUBLISH_PATH" >"$report" || status=$?
      # The report is moved here only now, so that it can't become part of a chart at the top of the project.
      mv "$report" charthouse.xml
      exit "${status:-0}"
  after_script:
    - if [ -f charthouse.md ]; then cat charthouse.md; fi
  artifacts:
    when: always
    paths: [charthouse.md, charthouse.env]
    reports:
      junit: charthouse.xml
