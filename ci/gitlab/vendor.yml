# Include this from the registry's .gitlab-ci.yml, and schedule a pipeline on the default branch.
# Store a project access token with write_repository in VENDOR_TOKEN, as a masked and protected variable.
# The job does not run in a merge request's pipeline, because the branch could change that pipeline and read the token.
charthouse-vendor:
  # If the image has `charthouse` and `git` on its PATH, the job skips the download.
  image: buildpack-deps:trixie-scm
  resource_group: charthouse-vendor
  variables:
    GIT_DEPTH: "0" # Charthouse needs the full history to find each version's original content.
    # Replace OWNER with the account that holds your copy of Charthouse.
    RELEASE_URL: https://github.com/OWNER/charthouse/releases/download/v0.2.0
    REGISTRY_PATH: .
    BRANCH_PREFIX: renovate/
    # List this address in Renovate's gitIgnoredAuthors, or Renovate stops updating the branch.
    VENDOR_EMAIL: charthouse-vendor@noreply.invalid
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule" && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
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
      base="refs/remotes/origin/$CI_DEFAULT_BRANCH"
      git fetch --quiet --prune origin "+refs/heads/$CI_DEFAULT_BRANCH:$base" "+refs/heads/$BRANCH_PREFIX*:refs/remotes/origin/$BRANCH_PREFIX*"
      # This helper reads the token from the environment, so that the token is on no command line.
      # shellcheck disable=SC2016
      helper='!f() { echo username=charthouse; echo "password=$VENDOR_TOKEN"; }; f'
      vendor() {
        head=$(git rev-parse "refs/remotes/origin/$1") &&
          git checkout --quiet --force --detach "$head" &&
          git clean --quiet -ffdx || return
        # Status 1 means that some chart was skipped. The required check decides whether this branch needs it.
        env -u VENDOR_TOKEN charthouse vendor --registry "$REGISTRY_PATH" || [ $? = 1 ] || return
        [ -n "$(git status --porcelain --ignored -- "$REGISTRY_PATH/vendor")" ] || return 0
        # A rebased commit is published as it is, so the bot's commit has to include the archives.
        if [ "$(git rev-list --count "$base..HEAD")" = 1 ]; then how="--amend --no-edit"; else how="--file=-"; fi
        # shellcheck disable=SC2086 # The flags are meant to be split.
        git add --force -- "$REGISTRY_PATH/vendor" &&
          echo "Vendor the updated charts" | git -c user.name=Charthouse -c "user.email=$VENDOR_EMAIL" commit --quiet $how &&
          git -c credential.helper= -c "credential.helper=$helper" push --quiet \
            "--force-with-lease=refs/heads/$1:$head" "$CI_PROJECT_URL.git" "HEAD:refs/heads/$1"
      }
      status=0
      for branch in $(git for-each-ref --no-merged "$base" --format='%(refname:lstrip=3)' "refs/remotes/origin/$BRANCH_PREFIX"); do
        echo "Vendoring the charts of $branch"
        vendor "$branch" || status=1
      done
      exit "$status"
