# Copy this to the registry's .github/workflows/. It adds the vendored charts to Renovate's pull requests.
# Store a token that may write the repository's contents as VENDOR_TOKEN, in an environment `charthouse-vendor` that
# only the default branch may use. GITHUB_TOKEN would not do, because its push starts no new run of the check.
name: Charthouse vendor

# With this event the workflow comes from the default branch, so a pull request can't change it and read the token.
# The pull request's files are only read. Don't add a step that runs any of them.
on:
  pull_request_target:
    types: [opened, reopened, synchronize]

permissions:
  contents: read

concurrency:
  group: charthouse-vendor-${{ github.event.pull_request.number }}

env:
  REGISTRY_PATH: .
  # List this address in Renovate's gitIgnoredAuthors, or Renovate stops updating the branch.
  VENDOR_EMAIL: charthouse-vendor@noreply.invalid

jobs:
  vendor:
    if: >-
      github.event.pull_request.head.repo.full_name == github.repository &&
      github.event.pull_request.user.login == 'renovate[bot]'
    runs-on: ubuntu-latest
    timeout-minutes: 30
    environment: charthouse-vendor
    steps:
      # Replace OWNER with the account that holds your copy of Charthouse.
      - uses: OWNER/charthouse/ci/github@v0.2.0
        with:
          install-only: true
      - uses: actions/checkout@v5
        with:
          ref: ${{ github.event.pull_request.head.sha }}
          fetch-depth: 0 # Charthouse needs the full history to find each version's original content.
          persist-credentials: false
      - name: Download the charts
        # Status 1 means that some chart was skipped. The required check decides whether this branch needs it.
        run: charthouse vendor --registry "$REGISTRY_PATH" || [ $? = 1 ]
      - name: Push them
        env:
          BASE: ${{ github.event.pull_request.base.ref }}
          BRANCH: ${{ github.event.pull_request.head.ref }}
          VENDOR_TOKEN: ${{ secrets.VENDOR_TOKEN }}
        run: |
          # The run that this push starts ends here.
          [ -n "$(git status --porcelain --ignored -- "$REGISTRY_PATH/vendor")" ] || exit 0
          head=$(git rev-parse HEAD)
          # A rebased commit is published as it is, so the bot's commit has to include the archives.
          how=(--message "Vendor the updated charts")
          if [ "$(git rev-list --count "refs/remotes/origin/$BASE..HEAD")" = 1 ]; then how=(--amend --no-edit); fi
          git add --force -- "$REGISTRY_PATH/vendor"
          git -c user.name=Charthouse -c "user.email=$VENDOR_EMAIL" commit --quiet "${how[@]}"
          # This helper reads the token from the environment, so that the token is on no command line.
          # shellcheck disable=SC2016
          helper='!f() { echo username=x-access-token; echo "password=$VENDOR_TOKEN"; }; f'
          git -c credential.helper= -c "credential.helper=$helper" push --quiet \
            "--force-with-lease=refs/heads/$BRANCH:$head" origin "HEAD:refs/heads/$BRANCH"
