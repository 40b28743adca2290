# Include this from .gitlab-ci.yml, and turn on "Pipelines must succeed".
charthouse:
  # An image that has `charthouse` and `git` on its PATH skips the build.
  image: rust:1
  variables:
    GIT_DEPTH: "0" # Only the whole history tells what each version first held.
    # Replace OWNER with the account that holds your copy of Charthouse.
    CHARTHOUSE_GIT_URL: https://github.com/OWNER/charthouse.git
    CHECK_PATH: .
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  cache:
    key: charthouse
    paths: [.charthouse-build/]
    when: always
  script:
    - |
      if ! command -v charthouse; then
        # In the checkout, the merge request's own Cargo and rustup settings would apply.
        (cd / && cargo install --locked --git "$CHARTHOUSE_GIT_URL" --root "$CI_PROJECT_DIR/.charthouse-build" charthouse)
        export PATH="$CI_PROJECT_DIR/.charthouse-build/bin:$PATH"
      fi
    - |
      target="${CI_MERGE_REQUEST_TARGET_BRANCH_NAME:-}"
      if [ -n "$target" ]; then
        # A fork's own branch of that name is not what the change will be merged into.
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
