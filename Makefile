PYTHON ?= python3
VENV ?= .venv
# Extra flags for `rollscope demo`, pytest and the benchmarks: make demo ARGS="--port 8600"
ARGS ?=
# VIDEO=1 adds torchcodec and torch, which is a large download.
VIDEO ?=

BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --disable-pip-version-check --progress-bar off -q -c constraints.txt
EXTRAS := $(if $(filter-out 0,$(VIDEO)),$(VENV)/.installed-video)
TOO_OLD := Rollscope needs Python 3.11 or newer. Name one like this: make $(MAKECMDGOALS) PYTHON=python3.12
HAS_NODE := command -v npm >/dev/null && node -e 'process.exit(parseInt(process.versions.node) < 20 ? 1 : 0)' 2>/dev/null
# Cached bytecode speeds up each process that a test starts.
PYTEST := PYTHONDONTWRITEBYTECODE= $(BIN)/pytest
# Files stay in order, since a worker that leaves tests/browser and comes back has to start the
# server and the browser again.
IN_PARALLEL := -n 2 --dist loadfile --no-loadscope-reorder

.PHONY: demo test test-all js wheel bench lint format

demo: $(VENV)/.installed $(EXTRAS)
	$(BIN)/rollscope demo $(ARGS)

test: lint js
	$(PYTEST) $(IN_PARALLEL) -m "not slow" $(ARGS)

# tests/conftest.py lists the slow suites.
test-all: test
	$(PYTEST) $(IN_PARALLEL) -m slow $(ARGS)

# Lint, types and unit tests for JavaScript and CSS. Only CI must have Node.js.
js:
	@if $(HAS_NODE); then \
		$(MAKE) --no-print-directory -s node_modules/.installed && \
		npm run --silent lint && npm run --silent types && npm test --silent; \
	elif [ "$$CI" = true ]; then \
		echo "The JavaScript checks need Node.js 20 or newer and npm, and CI may not skip them." >&2; exit 1; \
	else \
		echo "Skipped the JavaScript checks, which need Node.js 20 or newer and npm."; \
	fi

# Builds the wheel, installs it outside the checkout, and runs its demo in a browser.
wheel: $(VENV)/.installed-dev
	$(PYTEST) tests/installed/test_wheel.py $(ARGS)

bench: $(VENV)/.installed-dev $(EXTRAS)
	$(BIN)/python -m benchmarks $(ARGS)

lint: $(VENV)/.installed-dev $(EXTRAS)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(VENV)/.installed-dev
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

$(VENV)/.installed: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing Rollscope into $(VENV). The first time takes a minute or two."
	$(INSTALL) -e .
	@touch $@

$(VENV)/.installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing Rollscope and its test tools into $(VENV). The first time takes a few minutes."
	$(INSTALL) -e '.[dev]'
	@touch $@ $(VENV)/.installed

$(VENV)/.installed-video: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing torch and torchcodec into $(VENV). They also need FFmpeg's shared libraries."
	$(INSTALL) -e '.[video]'
	@touch $@

node_modules/.installed: package.json package-lock.json
	npm ci --loglevel error --no-audit --no-fund
	@touch $@

# pip, not python: where the venv module lacks ensurepip, it fails after it has linked python.
$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || { echo "$(TOO_OLD)" >&2; exit 1; }
	$(PYTHON) -m venv $(VENV)
