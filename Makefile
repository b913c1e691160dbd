# Set-up and the everyday commands. Each installs what it lacks, and says so. None needs a GPU.
PRESET ?= release
BUILD := build/$(PRESET)
export PATH := $(PATH):$(CURDIR)/.toolchain/cuda/bin

# `make lint` checks what differs from this commit.
SINCE ?= HEAD
FUZZ_SECONDS ?= 600
FUZZERS ?= fatbin parser lowering records

.PHONY: demo test test-gpu test-python lint lint-all fuzz benchmark build configure

demo: configure
	cmake --build $(BUILD) --target warpcheck_command
	$(BUILD)/bin/warpcheck --error-exitcode 0 examples/command/dequantize.cu

test: build
	ctest --preset $(PRESET) --parallel $$(nproc)

# The tests of --gpu on this machine's GPU. In `make test` the CPU device stands in for one.
test-gpu: configure
	cmake --build $(BUILD) --target warpcheck_command
	WARPCHECK_ON_GPU=1 WARPCHECK=$(CURDIR)/$(BUILD)/bin/warpcheck python3 -m pytest tests/gpu

# It packs this build as a wheel, and installs that beside the frameworks, which take 6 GB.
FRAMEWORKS := $(CURDIR)/.toolchain/frameworks/bin
test-python: export PATH := $(FRAMEWORKS):$(PATH)
test-python: export WARPCHECK_CACHE := $(CURDIR)/$(BUILD)/cache
test-python: configure
	scripts/setup python
	cmake --build $(BUILD) --target warpcheck_command
	$(FRAMEWORKS)/pip install --quiet --no-build-isolation --config-settings cmake.define.WARPCHECK_BUILD=$(CURDIR)/$(BUILD) .
	$(FRAMEWORKS)/ruff check
	$(FRAMEWORKS)/ruff format --check
	$(FRAMEWORKS)/mypy
	$(FRAMEWORKS)/pytest tests/python/outside
	$(FRAMEWORKS)/pytest --warpcheck --numprocesses 2 --ignore tests/python/outside tests/python

lint: configure
	scripts/setup lint
	BUILD=$(BUILD) scripts/lint --since $(SINCE)

lint-all: configure
	scripts/setup lint
	BUILD=$(BUILD) scripts/lint

fuzz:
	scripts/setup build
	scripts/setup fuzz
	cmake --preset fuzz
	tests/fuzz/run $(FUZZ_SECONDS) $(FUZZERS)

benchmark: build
	scripts/setup benchmark
	benchmarks/command/run $(BUILD)

build: configure
	cmake --build $(BUILD) --parallel $$(nproc)

configure:
	scripts/setup build
	cmake --preset $(PRESET)
