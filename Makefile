# A thin front for the CMake presets. docs/contributing.md describes each target.

WAITLAB := build/bin/waitlab
JOBS ?= $(shell nproc)
FUZZ_SECONDS ?= 60

.PHONY: all demo test lint fuzz mutants coverage bench scaling package clean

all:
	@scripts/packages.sh --check build
	cmake --preset default
	cmake --build build

demo:
	@scripts/packages.sh build
	cmake --preset default
	cmake --build build --target waitlab
	$(WAITLAB) run corpus/ambiguities/a04-pipelined-parse.scn

test:
	@scripts/packages.sh build test
	cmake --preset default
	cmake --build build
	ctest --test-dir build --output-on-failure --no-tests=error --timeout 600 -j$(JOBS) \
	  $(if $(SLOW),,-E '^Ten/.*/[1-9]$$|every_variant')

lint:
	@scripts/packages.sh build test clang lint bench
	scripts/lint.sh

fuzz:
	@scripts/packages.sh build clang
	FUZZ_SECONDS=$(FUZZ_SECONDS) scripts/fuzz.sh

mutants:
	@scripts/packages.sh build
	scripts/mutants.sh

coverage:
	@scripts/packages.sh build clang
	scripts/coverage.sh

bench:
	@scripts/packages.sh build bench
	cmake --preset default
	cmake --build build --target waitlab_bench
	build/bench/waitlab_bench build/bench.json

scaling: all
	@scripts/packages.sh bench
	bench/scaling.sh $(WAITLAB)

package: all
	cd build && cpack

clean:
	rm -rf build
