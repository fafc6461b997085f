PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
JS := clients/js
# uv finds the Python that .python-version names, or downloads it. Any Python can install uv.
UV := $(or $(shell command -v uv),.uv/bin/uv)
# uv writes no bytecode, and some images forbid Python to. Each program would compile its libraries anew.
unexport PYTHONDONTWRITEBYTECODE
test: export PYTHONPYCACHEPREFIX = $(abspath $(VENV))/bytecode

.PHONY: serve test lint browser

serve: $(VENV)/.serve
	$(BIN)/foveate serve $(ARGS)

test: $(VENV)/.dev browser
	$(BIN)/pytest --numprocesses=2 --dist=loadfile $(ARGS)

lint: $(VENV)/.dev $(JS)/node_modules/.package-lock.json
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm --prefix $(JS) run --silent lint

# Without a browser the playground's tests are skipped, unless CI is set: then they fail.
browser:
	@command -v chromium >/dev/null || command -v chromium-browser >/dev/null \
		|| command -v google-chrome >/dev/null \
		|| { [ "$$(id -u)" = 0 ] && apt-get update -qq && DEBIAN_FRONTEND=noninteractive \
			apt-get install -qq --yes --no-install-recommends chromium >/dev/null; } \
		|| echo "Install Chromium to run the playground's tests."

# Outside the clone, since in it pyenv runs no Python but the one that .python-version names.
.uv/bin/uv:
	cd / && $(PYTHON) -m venv "$(CURDIR)/.uv"
	.uv/bin/pip install --quiet uv

$(VENV)/.python: .python-version | $(UV)
	$(UV) venv --quiet --clear --seed $(VENV)
	touch $@

$(VENV)/.serve: pyproject.toml $(VENV)/.python
	$(UV) pip install --quiet --python $(VENV) --compile-bytecode --editable .
	touch $@

$(VENV)/.dev: pyproject.toml $(VENV)/.python
	$(UV) pip install --quiet --python $(VENV) --editable ".[dev]"
	touch $@

$(JS)/node_modules/.package-lock.json: $(JS)/package-lock.json
	npm --prefix $(JS) ci --no-audit --no-fund
