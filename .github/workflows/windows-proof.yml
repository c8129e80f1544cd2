name: Windows proof

on: [push, pull_request, workflow_dispatch]

permissions:
  contents: read

jobs:
  record:
    runs-on: windows-2025
    timeout-minutes: 45
    env:
      WINDOWS_PROOF: ${{ github.workspace }}\proof
    steps:
      - uses: actions/checkout@v5
      - name: Build wakegraph
        run: |
          rustup default 1.95
          cargo build --locked
      - name: Build a program with a known timer and chain
        run: |
          mkdir proof
          clang -O1 -g -gcodeview fixtures/programs/windows_chain.c -o proof/windows_chain.exe
      - name: Record it with wakegraph
        run: target/debug/wakegraph record -o proof/wakegraph.etl -- proof/windows_chain.exe
      - name: Record it with wpr
        if: ${{ !cancelled() }}
        run: |
          wpr -start CPU -filemode
          proof/windows_chain.exe
          wpr -stop proof\wpr.etl
      - name: Check the period, the waker and both functions
        run: cargo test --locked --test it -- --ignored --exact formats::windows_proof::real_recordings_show_the_chain
      - name: Keep the traces
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v5
        with:
          name: windows-traces
          path: proof
