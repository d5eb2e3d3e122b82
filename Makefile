# Each target sets up what it needs.
PYTHON ?= $(shell for name in python3 python3.13 python3.12 python3.11; do \
	$$name -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$name && break; done)
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt
NODE_PACKAGES := $(addsuffix /node_modules/.package-lock.json,tests/support/npm tests/github)

# The tests start Python thousands of times, and would compile the package each time.
unexport PYTHONDONTWRITEBYTECODE

# A sandbox can't write the bytecode of these. All else is compiled when it is first imported.
RUN_IN_SANDBOX := _pytest asgiref coverage django execnet hypothesis pygments sqlparse xdist

# The tests that need no sandbox, Node, browser or Redis.
QUICK := $(filter-out %/test_browser.py %/test_building.py %/test_metadata.py %/test_shortcuts.py, \
	$(wildcard $(addprefix tests/, $(addsuffix /test_*.py, batch batch/study change languages \
	languages/python languages/python/variants models record render review/gate search site) \
	test_paths.py test_text.py \
	$(patsubst %,review/test_%.py,apply scrub settings) \
	$(patsubst %,review/gaps/test_%.py,findings material proposals sidelined))))

.PHONY: demo quick set-up test lint docs

demo: .venv/base-installed
	@.ci/programs git
	@$(BIN)/python examples/build.py shipping >/dev/null
	$(BIN)/fencewalk review .fencewalk/examples/shipping --head free-delivery --python $(BIN)/python --offline

quick: .venv/dev-installed
	@.ci/programs git
	$(BIN)/python -m pytest -q -n auto --maxprocesses 4 --dist worksteal $(QUICK)

set-up: .venv/dev-installed $(NODE_PACKAGES) .venv/newer/bin/python3.15

test: set-up
	@.ci/programs git bwrap redis-server chromium
	$(BIN)/python -m pytest -n auto --maxprocesses 8 --dist worksteal $(ARGS)

lint: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/fencewalk generate --check

# The files under docs/ that are made from the code. The tests say when one is stale.
SCHEMA = $(BIN)/python -c "import json, fencewalk.$(1) as m; print(json.dumps(m.json_schema(), indent=1))"
docs: .venv/base-installed
	$(BIN)/python docs/commands.py > docs/commands.md
	$(call SCHEMA,record) > docs/record.schema.json
	$(call SCHEMA,agents.replies) > docs/agents.schema.json

$(BIN)/python:
	@test -n "$(PYTHON)" || { echo "fencewalk needs Python 3.11 or later: sudo apt install python3"; exit 1; }
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || .ci/programs python3-venv
	$(PYTHON) -m venv .venv

.venv/base-installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -e .
	@touch $@

.venv/dev-installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --no-compile -e '.[dev]'
	@cd .venv/lib/*/site-packages && ../../../bin/python -m compileall -q -j0 $(RUN_IN_SANDBOX)
	@touch $@ .venv/base-installed

.venv/newer/bin/python3.15: | $(BIN)/python
	@.ci/newer-python "$(CURDIR)/.venv/newer"

%/node_modules/.package-lock.json: %/package-lock.json
	@.ci/programs node npm
	npm ci --prefix $* --ignore-scripts --no-audit --no-fund --silent
	@touch $@
