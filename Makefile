PYTHON ?= python3
BIN := .venv/bin
TOOLS := $(CURDIR)/.tools

.PHONY: test test-exhaustive demo test-clients test-forge test-packaging bench replay docs

# With COVERAGE=1 it also runs the exhaustive cases, measures branch coverage over both sets,
# and fails below the floor.
test: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
ifdef COVERAGE
	rm -rf .tools/coverage
	$(BIN)/coverage run -m pytest -q -n auto
	$(BIN)/coverage combine --quiet
	$(BIN)/coverage report
else
	$(BIN)/pytest -q -n auto -m 'not exhaustive'
endif

test-exhaustive: .venv/ready
	$(BIN)/pytest -q -n auto -m exhaustive

demo: .venv/ready
	@$(BIN)/python docs/demo.py

# Needs Node.js 26.
test-clients: .venv/ready .tools/clients/ready
	CONTRACTS_CLIENTS="$(TOOLS)/clients" $(BIN)/pytest -q -n auto tests/clients/test_*.py

# GITEA is the path of Gitea's executable.
GITEA ?= $(TOOLS)/gitea/bin/gitea
test-forge: .venv/ready
	CONTRACTS_GITEA="$(GITEA)" $(BIN)/pytest -q tests/forge/test_*.py

# Needs a package index and npm. Uses actionlint if it is on PATH.
test-packaging: .venv/ready
	$(BIN)/python -m pip install --quiet check-jsonschema pipx pre-commit uv
	$(BIN)/pytest -q -rs -n auto tests/packaging/test_*.py

# Needs Node and jq for the peers.
bench: .venv/ready
	$(BIN)/python -m bench $(ONLY)

# CLONE is the path of any local git repository.
COUNT ?= 60
replay: .venv/ready
	$(BIN)/python -m bench.replay "$(or $(CLONE),$(error Set CLONE to the path of a repository))" $(COUNT)

docs: .venv/ready
	$(BIN)/python -m docs.generate

.venv/ready: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@

.tools/clients/ready: tests/clients/package.json
	mkdir -p .tools/clients
	cp $< .tools/clients/
	npm install --prefix .tools/clients --no-package-lock --no-audit --no-fund --loglevel=error
	touch $@
