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

.PHONY: demo test wheel bench lint format

demo: $(VENV)/.installed $(EXTRAS)
	$(BIN)/rollscope demo $(ARGS)

# Cached bytecode speeds up each process that a test starts. Files stay in order, since a worker
# that leaves tests/browser and comes back has to start the server and the browser again.
test: lint
	PYTHONDONTWRITEBYTECODE= $(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder $(ARGS)

# Builds the wheel, installs it outside the checkout, and runs its demo in a browser.
wheel: $(VENV)/.installed-dev
	PYTHONDONTWRITEBYTECODE= $(BIN)/pytest tests/installed/check_wheel.py $(ARGS)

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

# pip, not python: where the venv module lacks ensurepip, it fails after it has linked python.
$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || { echo "$(TOO_OLD)" >&2; exit 1; }
	$(PYTHON) -m venv $(VENV)
