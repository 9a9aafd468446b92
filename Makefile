# Downloads and the compiler cache stay outside the checkout, so a fresh clone reuses them.
CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/privet
TOOLS := $(CACHE)/tools
STATISTICS_PEERS := $(CACHE)/statistics-peers
SPARK_PEERS := $(CACHE)/spark-peers
CUDA := $(CACHE)/cuda
JOBS ?= $(shell nproc)

export CCACHE_DIR ?= $(CACHE)/ccache
export CCACHE_BASEDIR := $(CURDIR)
# One name for the compiler in CMake's builds and in pip's, so that they share the cache.
export CXX := $(or $(shell printenv CXX),c++)
export PATH := $(PATH):$(CUDA)/toolkit/bin

.PHONY: build configure python wheel demo test test-install lint format bench bench-statistics bench-spark \
  nvcc gpu clean
.PHONY: sanitized-build sanitize sanitize-program sanitize-threads fuzz mutants

build: configure
	cmake --build build -j $(JOBS) --target privet

configure:
	@scripts/install-debian requirements/debian-build.txt
	@scripts/install-python $(TOOLS) requirements/build.txt
	cmake -S . -B build -G Ninja --log-level=WARNING -DCMAKE_CXX_COMPILER_LAUNCHER=ccache \
	  -DPython_EXECUTABLE=$(TOOLS)/bin/python -DPRIVET_PYTHON=ON $(CMAKE_FLAGS)

# Leaves the package, with all that it can work with, importable by .venv/bin/python.
python: configure
	@scripts/install-python $(TOOLS) requirements/python.txt
	cmake --build build -j $(JOBS) --target privet python
	scripts/link-python $(TOOLS)

# A wheel in dist/ that carries the libraries it needs.
wheel:
	@scripts/install-debian requirements/debian-build.txt
	@scripts/install-python $(TOOLS) requirements/build.txt
	@scripts/install-python $(TOOLS) requirements/wheel.txt
	PATH=$(TOOLS)/bin:$$PATH scripts/build-wheel $(CMAKE_FLAGS)

demo: build
	@scripts/install-debian requirements/debian-data.txt
	rm -rf build/demo
	$(TOOLS)/bin/python examples/demo.py build/bin/privet build/demo

test: python
	@scripts/install-debian requirements/debian-data.txt
	@scripts/install-debian requirements/debian-test.txt
	@scripts/install-python $(TOOLS) requirements/test.txt
	cmake --build build -j $(JOBS) --target all cpp_tests
	ctest --test-dir build -j $(JOBS) --output-on-failure
	.venv/bin/python -m pytest -q

# $(call sanitized,FOLDER,SANITIZERS,TARGETS) builds with Clang.
ADDRESS := address,undefined,fuzzer-no-link
define sanitized
	@scripts/install-debian requirements/debian-sanitizers.txt
	cmake -S . -B $(1) -G Ninja --log-level=WARNING -DCMAKE_CXX_COMPILER_LAUNCHER=ccache \
	  -DCMAKE_CXX_COMPILER=clang++-22 -DPython_EXECUTABLE=$(TOOLS)/bin/python \
	  -DPRIVET_BENCHMARKS=OFF -DPRIVET_CUDA=OFF -DPRIVET_SANITIZERS=$(2)
	CCACHE_NOHASHDIR=1 cmake --build $(1) -j $(JOBS) --target $(3)
endef
# Watching for use after return takes address space, which one test caps. Storing a long stack for
# each allocation takes a quarter of the time of the slowest tests.
export ASAN_OPTIONS ?= detect_stack_use_after_return=0:malloc_context_size=5
export TSAN_OPTIONS ?= suppressions=$(CURDIR)/tests/thread-suppressions.txt
export UBSAN_OPTIONS ?= print_stacktrace=1

# The targets that use this folder can run side by side once it is built.
sanitized-build: configure
	$(call sanitized,build-sanitized,$(ADDRESS),privet cpp_tests fuzzers)

# The C++ tests and the fuzzers' seeds, under the address, leak and undefined-behaviour sanitizers.
sanitize: sanitized-build
	ctest --test-dir build-sanitized -j $(JOBS) --output-on-failure
	$(TOOLS)/bin/python fuzz/run.py build-sanitized -runs=0

# The program's tests under the same, but for those that cap its address space.
sanitize-program: sanitized-build python
	@scripts/install-debian requirements/debian-data.txt
	@scripts/install-python $(TOOLS) requirements/test.txt
	PRIVET_PROGRAM=$(CURDIR)/build-sanitized/bin/privet .venv/bin/python -m pytest -q tests/cli \
	  --ignore tests/cli/test_limits.py

# The tests of the layers and the commands that start threads, under the thread sanitizer.
THREADED_LAYERS := base random data formats mechanisms stats train audit
THREADED_COMMANDS := dataset tutorial models audit_model audit_scores
sanitize-threads: python
	@scripts/install-debian requirements/debian-data.txt
	@scripts/install-python $(TOOLS) requirements/test.txt
	$(call sanitized,build-threads,thread,privet $(THREADED_LAYERS:=_test))
	ctest --test-dir build-threads --output-on-failure --no-tests=error \
	  -R "^($$(echo $(THREADED_LAYERS) | tr ' ' '|'))$$"
	PRIVET_PROGRAM=$(CURDIR)/build-threads/bin/privet .venv/bin/python -m pytest -q \
	  $(THREADED_COMMANDS:%=tests/cli/test_%.py)

# FUZZERS="where cells" runs those alone.
FUZZ_SECONDS ?= 600
fuzz: configure
	$(call sanitized,build-sanitized,$(ADDRESS),fuzzers)
	$(TOOLS)/bin/python fuzz/run.py build-sanitized $(FUZZERS) -max_total_time=$(FUZZ_SECONDS)

# The wheel, pip from a git URL, and find_package, each used from outside the checkout.
test-install: python wheel
	@scripts/install-python $(TOOLS) requirements/test.txt
	CMAKE_FLAGS="$(CMAKE_FLAGS)" .venv/bin/python -m pytest -q tests/install

# MUTANTS=ledger/ tries only those whose name or file has that in it.
mutants: python
	@scripts/install-python $(TOOLS) requirements/test.txt
	.venv/bin/python scripts/mutants.py $(MUTANTS)

lint: python
	@scripts/install-debian requirements/debian-lint.txt
	@scripts/install-python $(TOOLS) requirements/lint.txt
	TOOLS=$(TOOLS) scripts/lint

format:
	@scripts/install-debian requirements/debian-lint.txt
	@scripts/install-python $(TOOLS) requirements/lint.txt
	git ls-files -co --exclude-standard '*.cc' '*.cu' '*.h' | xargs clang-format-22 -i
	$(TOOLS)/bin/ruff format

# BENCH=training runs bench/training.py alone, and BENCH=survey_models one part of the survey.
BENCH ?= survey_budget survey_tables survey_models \
  noise training training_accuracy accounting reading audit ledger python bridge
bench: python
	@scripts/install-debian requirements/debian-data.txt
	@scripts/install-python $(TOOLS) requirements/peers.txt
	$(if $(filter survey_tables,$(BENCH)),@$(install_statistics_peers))
	cmake --build build -j $(JOBS) --target benchmarks
	set -e; for name in $(BENCH); do \
	  [ $$name = survey_tables ] && environment=$(STATISTICS_PEERS) || environment=.venv; \
	  PYTHONPATH=python $$environment/bin/python bench/$$name.py; done

# These peers need an environment of their own.
install_statistics_peers = scripts/install-python $(STATISTICS_PEERS) requirements/statistics-peers.txt
STATISTICS_BENCH ?= grouping accuracy
bench-statistics: python
	@scripts/install-debian requirements/debian-data.txt
	@$(install_statistics_peers)
	set -e; for name in $(STATISTICS_BENCH); do $(STATISTICS_PEERS)/bin/python bench/$$name.py; done
	PYTHONPATH=python $(STATISTICS_PEERS)/bin/python bench/python.py statistics

# Tumult Analytics pins an older Spark, so privet is timed under both.
bench-spark: python
	@scripts/install-debian requirements/debian-test.txt
	@scripts/install-python $(SPARK_PEERS) requirements/spark-peers.txt
	.venv/bin/python bench/spark.py plain growth
	PYTHONPATH=$(CURDIR)/python $(SPARK_PEERS)/bin/python bench/spark.py --repeats 1 \
	  plain tumult pipeline

# NVIDIA's compiler from PyPI, for a machine that has none.
nvcc:
	@command -v nvcc >/dev/null || { scripts/install-python $(CUDA) requirements/cuda.txt && \
	  ln -sfn $(CUDA)/lib/python3*/site-packages/nvidia/cu13 $(CUDA)/toolkit; }

# The tests skip what needs a GPU where there is none, so this first makes sure of one.
gpu: nvcc
	$(MAKE) python CMAKE_FLAGS="$(CMAKE_FLAGS) -DPRIVET_CUDA=ON"
	.venv/bin/python -c 'import torch; print(torch.cuda.get_device_name())'
	@scripts/install-python $(TOOLS) requirements/test.txt
	@scripts/install-python $(TOOLS) requirements/peers.txt
	.venv/bin/python -m pytest -q tests/torch/test_device_noise.py
	.venv/bin/python bench/device_noise.py
	.venv/bin/python bench/bridge.py --device cuda --device-noise cpu gpt2
	.venv/bin/python bench/bridge.py --device cuda --device-noise kernel gpt2

clean:
	rm -rf build build-* dist .venv python/privet/_core.*
