# Copy to .github/workflows/kernels.yml. It suits a project that fetches warpcheck and calls warpcheck_add_test.
name: kernels
on: [push, pull_request]
jobs:
  warpcheck:
    runs-on: ubuntu-24.04
    defaults:
      run:
        shell: bash -el {0}
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          environment-name: cuda
          create-args: cuda-version=13.0 cuda-nvcc-tools cuda-nvcc-impl cuda-cudart-dev cuda-cudart-static cuda-cccl
      - run: >
          sudo apt-get update && sudo apt-get install -y libfmt-dev nlohmann-json3-dev libcli11-dev libzstd-dev
          liblz4-dev libdw-dev libelf-dev libtomlplusplus-dev libpugixml-dev libzydis-dev libeigen3-dev libxbyak-dev
      - run: cmake -B build -DCMAKE_BUILD_TYPE=Release && cmake --build build --parallel 4
      # A failing test's findings appear on the pull request, beside their lines.
      - run: ctest --test-dir build --output-on-failure --parallel 4
