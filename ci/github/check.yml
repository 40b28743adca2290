# Copy this to .github/workflows/, and make `charthouse` a required status check.
name: Charthouse

# Don't add a path filter: a required check that never starts blocks the pull request.
on:
  pull_request:
  merge_group:
  push:
    branches: [main] # the published branch

permissions:
  contents: read

jobs:
  charthouse:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # Charthouse needs the full history to find each version's original content.
          persist-credentials: false
      # Replace OWNER with the account that holds your copy of Charthouse.
      - uses: OWNER/charthouse/ci/github@v0.2.0
        with:
          path: .
