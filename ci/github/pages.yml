# Copy this to .github/workflows/, and set Settings > Pages > Source to "GitHub Actions".
name: Charthouse pages

on:
  push:
    branches: [main] # the published branch
  workflow_dispatch:

permissions:
  contents: read
  pages: write
  id-token: write

# One at a time, so that an older site never replaces a newer one.
concurrency:
  group: pages
  cancel-in-progress: false

jobs:
  pages:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # Only the whole history tells what each version first held.
          persist-credentials: false
      # It puts charthouse on PATH. Replace OWNER with the account that holds your copy of Charthouse.
      - uses: OWNER/charthouse/ci/github@v0.1.0
        # What has landed is published whatever the check finds, or a finding could hold up a removal.
        continue-on-error: true
        with:
          path: .
      - id: site
        uses: actions/configure-pages@v5
      - name: Export the registry
        env:
          SITE_URL: ${{ steps.site.outputs.base_url }}
        run: charthouse export "$RUNNER_TEMP/site" --registry . --public-url "$SITE_URL"
      # Version 4 leaves out the pages of files such as .helmignore.
      - uses: actions/upload-pages-artifact@v3
        with:
          path: ${{ runner.temp }}/site
      - id: deploy
        uses: actions/deploy-pages@v4
