# Include this from .gitlab-ci.yml, and turn on "Pipelines must succeed".
# The job has no `rules`, so that it joins the pipelines that the project already has. A rule for merge requests would
# start a second pipeline without the project's other jobs, and only that pipeline would decide about the merge.
#
# If the other jobs ask for merge request pipelines in their own `rules`, and there is no `workflow:rules`, add:
#   rules:
#     - if: $CI_PIPELINE_SOURCE == "merge_request_event"
#     - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
charthouse:
  # If the image has `charthouse` and `git` on its PATH, the job skips the download.
  image: buildpack-deps:trixie-scm
  variables:
    GIT_DEPTH: "0" # Charthouse needs the full history to find each version's original content.
    # Replace OWNER with the account that holds your copy of Charthouse.
    RELEASE_URL: https://github.com/OWNER/charthouse/releases/download/v0.2.0
    CHECK_PATH: .
    PUBLISHED_BRANCH: $CI_DEFAULT_BRANCH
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
      elif [ "${CI_COMMIT_BRANCH:-}" != "${PUBLISHED_BRANCH:-}" ] &&
        git ls-remote --exit-code origin "refs/heads/$PUBLISHED_BRANCH" >/dev/null; then
        git fetch origin "+refs/heads/$PUBLISHED_BRANCH:refs/remotes/origin/$PUBLISHED_BRANCH"
      fi
    - charthouse check --format junit --summary charthouse.md -- "$CHECK_PATH" >charthouse.xml
  after_script:
    - if [ -f charthouse.md ]; then cat charthouse.md; fi
  artifacts:
    when: always
    paths: [charthouse.md]
    reports:
      junit: charthouse.xml
