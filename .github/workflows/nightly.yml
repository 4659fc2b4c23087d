name: Nightly search
on:
  schedule:
    - cron: '0 1 * * *'
  workflow_dispatch:
permissions:
  contents: read
jobs:
  explore:
    runs-on: ubuntu-latest
    container: debian:12
    strategy:
      fail-fast: false
      matrix:
        shard: [0, 1, 2, 3, 4, 5, 6, 7]
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends ca-certificates git make
      - uses: actions/checkout@v4
      - run: scripts/packages.sh build && cmake --preset default && cmake --build build --target waitlab
      - name: Explore seeds that no other shard or night has
        run: |
          size=50000000
          first=$(( (${{ github.run_number }} * ${{ strategy.job-total }} + ${{ matrix.shard }}) * size ))
          build/bin/waitlab explore --seeds "$first..$((first + size - 1))" --max-failures 5
      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          name: failures-${{ matrix.shard }}
          path: waitlab-failures
  thorough:
    runs-on: ubuntu-latest
    container: debian:12
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends ca-certificates git make
      - uses: actions/checkout@v4
      - run: scripts/packages.sh clang && make test SLOW=1 && scripts/digests.sh && make mutants ALL=1
