# Copy to .github/workflows/kernels.yml, and set the variable WARPCHECK_SOURCE to a wheel or a git URL of warpcheck.
name: kernels
on: [push, pull_request]
jobs:
  warpcheck:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: {python-version: "3.12"}
      # Only a build from source needs these.
      - run: >
          sudo apt-get update && sudo apt-get install -y libfmt-dev nlohmann-json3-dev libcli11-dev libzstd-dev
          liblz4-dev libdw-dev libelf-dev libtomlplusplus-dev libpugixml-dev libzydis-dev libeigen3-dev libxbyak-dev
      - run: pip install torch triton numpy pytest pytest-xdist "$SOURCE"
        env: {SOURCE: "${{ vars.WARPCHECK_SOURCE }}"}
      # Findings appear on the pull request, beside their lines.
      - run: pytest --warpcheck --numprocesses auto
