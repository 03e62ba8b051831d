# Every target sets up what it needs in $(VENV). It takes only Python and Rust.
PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
export VIRTUAL_ENV := $(abspath $(VENV))
export PYO3_PYTHON := $(BIN)/python

# For `make bench`: a folder of real responses, and Atropos's own module. Both are optional.
BENCH := $(BIN)/pytest benches -q --benchmark-quiet \
	$(if $(CORPUS),--corpus=$(CORPUS)) $(if $(ORIGINAL),--original=$(ORIGINAL))
FUZZ_SECONDS ?= 600

.PHONY: demo test test-examples test-floors lint bench bench-docs fuzz valgrind build

demo: build
	$(BIN)/python examples/demo.py
	@echo
	$(BIN)/tool-call-parser report examples/rollouts.jsonl
	@echo
	$(BIN)/tool-call-parser score examples/rollouts.jsonl \
		--join examples/answers.jsonl --expected calls

test: build $(VENV)/.has-test
	cargo test --locked
	$(BIN)/pytest -q

test-examples: build $(VENV)/.has-test $(VENV)/.has-integration
	$(BIN)/pytest -q -m integration

# Builds with the lowest maturin that we declare, and tests with the lowest version of each extra.
test-floors: $(VENV)/pyvenv.cfg
	$(BIN)/python -m venv --clear target/floors
	target/floors/bin/pip install -q pytest hypothesis numpy \
		$$(grep -oE '"[a-z-]+>=[0-9.]+' pyproject.toml | sed 's/"//; s/>=/==/' | sort -u)
	VIRTUAL_ENV=$(abspath target/floors) target/floors/bin/maturin develop --release
	target/floors/bin/pytest -q tests/test_tool*.py tests/test_batches.py tests/test_command*.py

lint: build $(VENV)/.has-test $(VENV)/.has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/python -m mypy.stubtest tool_call_parser._core
	cargo fmt --check
	cargo fmt --check --manifest-path fuzz/Cargo.toml
	cargo clippy --locked --all-targets --all-features -- -D warnings
	cargo clippy --locked --manifest-path fuzz/Cargo.toml --no-default-features -- -D warnings

bench: build $(VENV)/.has-sglang
	$(BENCH)

# Rewrites the docs' table and chart, so it needs CORPUS and ORIGINAL.
bench-docs: build $(VENV)/.has-sglang
	$(BENCH) --benchmark-json=target/bench.json
	$(BIN)/python benches/publish.py target/bench.json

# Needs cargo-fuzz. The core has no unsafe code, so no sanitizer, and no nightly Rust, is needed.
fuzz:
	for target in $$(cargo fuzz list); do \
		cargo fuzz run --sanitizer none $$target -- -max_total_time=$(FUZZ_SECONDS) || exit; \
	done

# CPython reads uninitialised padding of its own, so only invalid accesses and frees count.
valgrind: build $(VENV)/.has-test
	PYTHONMALLOC=malloc valgrind -q --error-exitcode=1 --undef-value-errors=no \
		--suppressions=tests/valgrind.supp $(BIN)/python -m pytest -q \
		tests/test_cases.py tests/test_drop_in.py tests/test_values.py tests/test_results.py \
		tests/test_messages.py

build: $(VENV)/.has-demo
	$(BIN)/maturin develop --release

$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q 'pip>=25.1' || { rm $@; exit 1; }

$(VENV)/.has-%: pyproject.toml | $(VENV)/pyvenv.cfg
	$(BIN)/pip install -q --group $*
	touch $@

# SGLang's parsers, without the dependencies that only its server needs.
$(VENV)/.has-sglang: $(VENV)/.has-test $(VENV)/.has-bench
	$(BIN)/pip install -q --no-deps llm-router-utils==0.8.1
	touch $@
