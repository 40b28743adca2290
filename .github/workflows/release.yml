# Publishes the binaries and the image for a tag. docs/guides/deploy.md lists the settings that it reads.
name: Release

on:
  push:
    tags: ["v[0-9]*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
      - name: Check that the tag matches Cargo.toml
        run: |
          version=$(cargo pkgid | sed 's/.*[#@]//')
          if [ "$GITHUB_REF_NAME" != "v$version" ]; then
            echo "::error::The tag is $GITHUB_REF_NAME, but Cargo.toml says $version."
            exit 1
          fi
      - uses: mamba-org/setup-micromamba@v2
      - name: Allow the user namespaces that bubblewrap and the browser need
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: bash .ci/run

  binaries:
    needs: test
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    env:
      # A binary needs the C library that it was built with, or a later one, so Linux builds run in an older system.
      BUILD_IMAGE: buildpack-deps:jammy
      OLDEST_GLIBC: "2.35"
      MACOSX_DEPLOYMENT_TARGET: "11.0"
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - name: Build the binary
        run: |
          build=(cargo build --release --locked --config profile.release.strip=true)
          if [ "$RUNNER_OS" = Linux ]; then
            docker run --rm --user "$(id -u):$(id -g)" --volume "$PWD:/src" --workdir /src \
              --volume "$(rustc --print sysroot):/rust:ro" --env CARGO_HOME=/tmp/cargo \
              --env PATH=/rust/bin:/usr/bin:/bin "$BUILD_IMAGE" "${build[@]}"
          else
            "${build[@]}"
          fi
      - name: Check which C library the binary needs
        if: runner.os == 'Linux'
        run: |
          needed=$(objdump -p target/release/charthouse | sed -n 's/.* GLIBC_\([0-9.]*\)$/\1/p' | sort -V | tail -n 1)
          if [ -z "$needed" ] || ! printf '%s\n' "$needed" "$OLDEST_GLIBC" | sort -V -C; then
            echo "::error::The binary needs glibc $needed, but it has to run with $OLDEST_GLIBC."
            exit 1
          fi
      - name: Ask the demo
        run: |
          source tests/demo.sh
          start_demo target/release/charthouse
          target/release/charthouse resolve 'redis:~1.0' --registry "$url"
      - name: Pack the binary
        run: |
          mkdir dist
          tar -czf "dist/charthouse-$(uname -s)-$(uname -m).tar.gz" LICENSE -C target/release charthouse
      - uses: actions/upload-artifact@v4
        with:
          name: binary-${{ matrix.runner }}
          path: dist/
          if-no-files-found: error

  images:
    needs: test
    strategy:
      matrix:
        include:
          - { runner: ubuntu-24.04, arch: amd64 }
          - { runner: ubuntu-24.04-arm, arch: arm64 }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    env:
      IMAGE: charthouse:${{ matrix.arch }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Build the image
        run: |
          docker build --tag "$IMAGE" \
            --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" \
            --label "org.opencontainers.image.revision=$GITHUB_SHA" \
            --label "org.opencontainers.image.version=${GITHUB_REF_NAME#v}" .
      - name: Run it as an unknown user, with a read-only root
        run: |
          confined=(--user 54321:54321 --read-only --tmpfs /tmp --cap-drop ALL)
          docker run --rm "${confined[@]}" --entrypoint ssh "$IMAGE" -G example.com >/dev/null
          docker run --detach --name server "${confined[@]}" --publish 127.0.0.1:8080:8080 \
            "$IMAGE" serve --demo
          trap 'docker logs server; docker stop server' EXIT
          curl --fail --retry 30 --retry-delay 1 --retry-all-errors http://127.0.0.1:8080/readyz
      - run: docker save --output "$RUNNER_TEMP/${IMAGE#*:}.tar" "$IMAGE"
      - uses: actions/upload-artifact@v4
        with:
          name: image-${{ matrix.arch }}
          path: ${{ runner.temp }}/${{ matrix.arch }}.tar
          if-no-files-found: error

  # The only job that may write. It runs none of the project's code, and only once all else has passed.
  publish:
    needs: [binaries, images]
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: write
      packages: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          pattern: binary-*
          merge-multiple: true
          path: dist
      - uses: actions/download-artifact@v5
        with:
          pattern: image-*
          merge-multiple: true
          path: images
      - name: Write the checksums
        run: |
          cd dist
          sha256sum charthouse-* >SHA256SUMS
      - name: Push the image
        if: vars.IMAGE_REGISTRY != ''
        env:
          REGISTRY: ${{ vars.IMAGE_REGISTRY }}
          NAME: ${{ vars.IMAGE_NAME || github.repository }}
          USER_NAME: ${{ vars.IMAGE_USER || github.actor }}
          # Never by default, or a forgotten password would send GitHub's token to another registry.
          PASSWORD: ${{ vars.IMAGE_USE_GITHUB_TOKEN == 'true' && github.token || secrets.IMAGE_PASSWORD }}
        run: |
          image="$REGISTRY/${NAME,,}:${GITHUB_REF_NAME#v}"
          docker login "$REGISTRY" --username "$USER_NAME" --password-stdin <<<"$PASSWORD"
          for arch in amd64 arm64; do
            docker load --input "images/$arch.tar"
            docker tag "charthouse:$arch" "$image-$arch"
            docker push "$image-$arch"
          done
          docker buildx imagetools create --tag "$image" "$image-amd64" "$image-arm64"
      - name: Create the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh release create "$GITHUB_REF_NAME" dist/* --repo "$GITHUB_REPOSITORY" --verify-tag --generate-notes \
            --prerelease="$([[ $GITHUB_REF_NAME == *-* ]] && echo true || echo false)"
