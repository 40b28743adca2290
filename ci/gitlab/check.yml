# Include this from .gitlab-ci.yml, and turn on "Pipelines must succeed".
charthouse:
  # If the image has `charthouse` and `git` on its PATH, the job skips the download.
  image: buildpack-deps:trixie-scm
  variables:
    GIT_DEPTH: "0" # Charthouse needs the full history to find each version's original content.
    # Replace OWNER with the account that holds your copy of Charthouse.
    RELEASE_URL: https://github.com/OWNER/charthouse/releases/download/v0.1.0
    CHECK_PATH: .
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH # the published branch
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
      target="${CI_MERGE_REQUEST_TARGET_BRANCH_NAME:-}"
      if [ -n "$target" ]; then
        # For a fork, fetch the target branch from the target project, not from the fork.
        remote=origin
        [ "$CI_MERGE_REQUEST_PROJECT_ID" = "$CI_PROJECT_ID" ] || remote="$CI_MERGE_REQUEST_PROJECT_URL.git"
        git fetch "$remote" "+refs/heads/$target:refs/remotes/origin/$target"
      fi
    - charthouse check --format junit --summary charthouse.md -- "$CHECK_PATH" >charthouse.xml
  after_script:
    - if [ -f charthouse.md ]; then cat charthouse.md; fi
  artifacts:
    when: always
    paths: [charthouse.md]
    reports:
      junit: charthouse.xml
