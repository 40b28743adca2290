# Copy this to .github/workflows/, and make `charthouse` a required status check.
name: Charthouse

# There is no path filter: a required check that never starts blocks its pull request for ever.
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
          fetch-depth: 0 # Only the whole history tells what each version first held.
          persist-credentials: false
      # Replace OWNER with the account that holds your copy of Charthouse.
      - uses: OWNER/charthouse/ci/github@v0.1.0
        with:
          path: .
