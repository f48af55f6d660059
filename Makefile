# Every target installs and builds what it needs. docs/building.md describes them.

PYTHON := /usr/bin/python3

.PHONY: build run test sanitize fuzz lint format bench package clean
.DEFAULT_GOAL := build

build:
	@scripts/install-packages.sh build
	@[ -f build/build.ninja ] || cmake --preset default
	@cmake --build build --parallel "$$(nproc)" $(if $(TARGETS),--target $(TARGETS))

# The demo does not wait for the tests to compile.
run:
	@$(MAKE) --no-print-directory build TARGETS="spillway workload"
	@$(PYTHON) bench/demo.py

test: build
	@scripts/install-packages.sh test
	ctest --test-dir build --output-on-failure --no-tests=error --parallel "$$(nproc)"
	@tools=$$(scripts/python-tools.sh) && "$$tools/pytest"

sanitize:
	@scripts/sanitize.sh $(SANITIZE)

fuzz:
	@scripts/fuzz.sh $(FUZZ)

# clang-tidy needs the headers that the build generates.
lint: build
	@scripts/lint.sh

format:
	@scripts/lint.sh --fix

bench:
	@$(MAKE) --no-print-directory build TARGETS="spillway workload microbench"
	@scripts/install-packages.sh bench
	@$(PYTHON) bench/run.py $(BENCH)

package:
	@$(MAKE) --no-print-directory build TARGETS=spillway
	@cd build && cpack

clean:
	rm -rf build build-address build-thread .mypy_cache .pytest_cache .ruff_cache
