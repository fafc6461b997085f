PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
JS := clients/js

.PHONY: serve test lint browser

serve: $(VENV)/.serve
	$(BIN)/foveate serve $(ARGS)

test: $(VENV)/.dev browser
	$(BIN)/pytest $(ARGS)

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

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.serve: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@

$(JS)/node_modules/.package-lock.json: $(JS)/package-lock.json
	npm --prefix $(JS) ci --no-audit --no-fund
