name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
        swift: ["6.2", "6.3"]
    runs-on: ${{ matrix.runner }}
    container: swift:${{ matrix.swift }}-bookworm
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - run: scripts/test
      # On arm64 hardware, the stress run meets reorderings that no emulator makes.
      - run: scripts/test --release --without-membarrier --stress 120
      - run: scripts/test --without-ck --nats-suite --nats-cluster --nats-examples

  macos:
    runs-on: macos-26
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - run: scripts/test
      - run: scripts/test --release --stress 60
      - name: Build the library for Apple's other platforms
        run: |
          for platform in iOS tvOS watchOS visionOS; do
            xcodebuild -quiet -scheme Observable -destination "generic/platform=$platform" build
          done
