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

# Run one deployment at a time, so that an older site never replaces a newer one.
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
          fetch-depth: 0 # Charthouse needs the full history to find each version's original content.
          persist-credentials: false
      # This step puts charthouse on PATH. Replace OWNER with the account that holds your copy of Charthouse.
      - uses: OWNER/charthouse/ci/github@v0.2.0
        # Publish even if the check fails. Otherwise a finding could delay the removal of a version.
        continue-on-error: true
        with:
          path: .
      - id: site
        uses: actions/configure-pages@v5
      - name: Export the registry
        env:
          SITE_URL: ${{ steps.site.outputs.base_url }}
        run: charthouse export "$RUNNER_TEMP/site" --registry . --public-url "$SITE_URL"
      # Version 4 of this action would leave out the pages for files such as .helmignore.
      - uses: actions/upload-pages-artifact@v3
        with:
          path: ${{ runner.temp }}/site
      - id: deploy
        uses: actions/deploy-pages@v4
