PYTHON ?= python3
JOBS ?= $(shell nproc)
BIN := .venv/bin
BUILD := build/dev
export PATH := $(CURDIR)/$(BIN):$(PATH)
export CCACHE_BASEDIR := $(CURDIR)

.PHONY: build

$(BUILD)/build.ninja:
	cmake -B $(BUILD) -G Ninja -DPython_EXECUTABLE=$(CURDIR)/$(BIN)/python -DCMAKE_EXPORT_COMPILE_COMMANDS=ON \
	  -DCMAKE_CXX_COMPILER_LAUNCHER=ccache

build: $(BUILD)/build.ninja
	flock $(BUILD) sh -c 'cmake --build $(BUILD) -j $(JOBS) && cmake --install $(BUILD) --prefix python --component python'
