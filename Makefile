PYTHON ?= python3
BIN := .venv/bin
# The programs that `make e2e` runs.
PACKAGE.claude := @anthropic-ai/claude-code@2.1.358
PACKAGE.codex := @openai/codex@0.177.3
PACKAGE.gemini := @google/gemini-cli@0.72.0
PACKAGE.opencode := opencode-ai@1.19.5
BACKLOG := backlog.md@1.50.1
CONDA.gitea := gitea=1.25.5
CONDA.gh := gh=2.102.0
CONDA.nomad := nomad=1.11.3

.PHONY: compiled demo test lint e2e bench soak docs screenshots snapshots check-install clean

demo: .venv/base
	$(BIN)/muster demo $(ARGS)

# One more process than there are cores, as tests spend a quarter of their time waiting.
test: compiled
	$(BIN)/pytest -q -n $$(($$(getconf _NPROCESSORS_ONLN) + 1)) $(ARGS)

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports

# Without a namespace of its own, what needs a fleet is skipped and says why.
APART = $(shell tools/scripts/no_route.sh true 2>/dev/null && echo tools/scripts/no_route.sh)
# A fleet's tests mostly wait, so two run at once, each in its own network.
FLEETS = --dist load --maxschedchunk 1 --tx "2*popen//python=$(APART) $(BIN)/python"

# Needs npm, micromamba, sshd, and `unshare` and `ip` for a network with no route out.
e2e: compiled $(foreach tool,claude codex gemini opencode backlog gitea gh nomad,.tools/$(tool)/installed)
	$(BIN)/pytest -q -m e2e tests/e2e $(addprefix --ignore=tests/e2e/,agents forges machines prefix) $(ARGS)
	$(BIN)/pytest -q -rs -m e2e $(FLEETS) tests/e2e/machines $(ARGS)
	tools/scripts/no_route.sh $(BIN)/pytest -q -m e2e -n auto $(addprefix tests/e2e/,agents forges prefix) $(ARGS)

bench: .venv/dev .tools/backlog/installed .tools/nomad/installed
	PYTHONPATH=tools $(APART) $(BIN)/python -m bench $(ARGS)

soak: .venv/dev
	PYTHONPATH=tools $(BIN)/python -m soak $(ARGS)

docs: .venv/dev
	$(BIN)/python -m muster.cli.command_page > docs/commands.md
	$(BIN)/python -m muster.cockpit.key_page > docs/keys.md

# Needs rsvg-convert (librsvg) and the DejaVu Sans Mono font.
screenshots: .venv/dev
	$(BIN)/python tools/scripts/screenshots.py

snapshots: .venv/dev
	UPDATE_SNAPSHOTS=1 $(BIN)/pytest -q tests/cockpit/test_looks.py

check-install: .venv/dev
	$(BIN)/python tools/scripts/check_install.py

# Where PYTHONDONTWRITEBYTECODE is set, every process that a test starts would compile Muster anew.
compiled: .venv/dev
	@$(BIN)/python -m compileall -q tui

clean:
	rm -rf .venv .tools dist

.venv/base: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Muster needs Python 3.11 or later; try make PYTHON=python3.12")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt -e .
	@touch $@

.venv/dev: .venv/base
	$(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt -e '.[dev,notify,mcp,nomad]'
	@touch $@

.tools/%/installed:
	npm install --prefix $(@D) --no-audit --no-fund --ignore-scripts $(PACKAGE.$*)
	@touch $@

.tools/gitea/installed .tools/gh/installed .tools/nomad/installed: .tools/%/installed:
	rm -rf $(@D)
	micromamba create --yes --quiet --prefix $(CURDIR)/$(@D) -c conda-forge $(CONDA.$*)
	@touch $@

.tools/backlog/installed:
	npm install --prefix $(@D) --no-audit --no-fund $(BACKLOG)
	@touch $@
