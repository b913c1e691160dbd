# Set-up and the everyday commands. Each installs what it lacks, and says so. None needs a GPU.
PRESET ?= release
BUILD := build/$(PRESET)
export PATH := $(PATH):$(CURDIR)/.toolchain/cuda/bin

.PHONY: demo test lint benchmark build configure

demo: configure
	cmake --build $(BUILD) --target warpcheck_command
	$(BUILD)/bin/warpcheck --error-exitcode 0 examples/command/dequantize.cu

test: build
	ctest --preset $(PRESET) --parallel $$(nproc)

lint: configure
	scripts/setup lint
	BUILD=$(BUILD) scripts/lint

benchmark: build
	scripts/setup benchmark
	benchmarks/command/run $(BUILD)

build: configure
	cmake --build $(BUILD) --parallel $$(nproc)

configure:
	scripts/setup build
	cmake --preset $(PRESET)
