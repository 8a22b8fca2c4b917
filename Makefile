PYTHON ?= python3
WORKERS ?= 3

# The project's own uv, so that python3 and make are all that a fresh clone needs.
UV := .tools/uv
RUN := $(UV) run --frozen
SCRATCH := .tools/unfinished
GET_UV := -m pip install --quiet --disable-pip-version-check --upgrade --target $(SCRATCH)/uv 'uv>=0.9'

# The others have targets of their own. ONLY narrows these by a marker, such as ONLY=database.
ORDINARY := not packaging and not local_model and not faults$(if $(ONLY), and $(ONLY))

# uv leaves compiling to the first import. With this set, every start would compile Django afresh.
unexport PYTHONDONTWRITEBYTECODE
# NumPy and SciPy start threads that spin while they wait, which costs about a tenth of a command's time.
export OPENBLAS_NUM_THREADS = 1

.PHONY: demo test test-slow test-all test-faults test-packaging test-local-model check format docs messages wheel

# `uv run` only adds to .venv, so this leaves the test tools there if `make test` came first.
demo: $(UV)
	$(RUN) --no-dev jurat demo $(if $(PORT),--port $(PORT))

test: $(UV)
	$(RUN) pytest --numprocesses $(WORKERS) -m 'not slow and $(ORDINARY)' $(ARGS)

test-slow: $(UV)
	$(RUN) pytest --numprocesses $(WORKERS) -m 'slow and $(ORDINARY)' $(ARGS)

test-all: $(UV)
	$(RUN) pytest --numprocesses $(WORKERS) -m '$(ORDINARY)' $(ARGS)

# Needs PostgreSQL's programs, pgbouncer, redis-server and docker-compose on PATH, but no Docker engine.
test-faults: $(UV)
	$(RUN) pytest -m faults tests/deployment $(ARGS)

test-packaging: $(UV)
	$(RUN) pytest -m packaging tests/jurat $(ARGS)

# Needs llama-server on PATH, and JURAT_TEST_GGUF: see docs/guides/local-judge.md.
test-local-model: $(UV)
	$(RUN) pytest -m local_model -raP tests/jurat/test_local_model.py $(ARGS)

check: $(UV)
	$(UV) lock --check
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy
	$(RUN) lint-imports --no-cache
	$(RUN) python manage.py makemigrations --check --dry-run --settings jurat.settings.base

format: $(UV)
	$(RUN) ruff check --fix-only .
	$(RUN) ruff format .

docs: $(UV)
	$(RUN) python -m jurat.cli.reference > docs/reference/commands.md

# Brings each catalogue up to date with the source, or starts one with LOCALE=de. Needs gettext.
messages: $(UV)
	$(RUN) python manage.py makemessages --settings jurat.settings.base $(if $(LOCALE),--locale $(LOCALE),--all) \
		--no-wrap --no-obsolete --add-location file $(addprefix --ignore ,benchmarks client docs examples tests)

wheel: $(UV)
	$(UV) build --wheel
	$(UV) build --wheel --out-dir dist client

# Debian's python3 may lack venv, pip or both. The program is moved into place last, so that an
# interrupted install starts over.
$(UV):
	@rm -rf $(SCRATCH) && mkdir -p $(SCRATCH)/uv/bin
	@echo "Getting uv, which installs the rest into .venv"
	@if $(PYTHON) -m venv $(SCRATCH)/venv >/dev/null 2>&1; then PIP_USER=0 $(SCRATCH)/venv/bin/python $(GET_UV); \
	elif $(PYTHON) -m pip --version >/dev/null 2>&1; then PIP_USER=0 $(PYTHON) $(GET_UV); \
	elif command -v uv >/dev/null; then cp "$$(command -v uv)" $(SCRATCH)/uv/bin/uv; \
	else echo "$(PYTHON) has neither venv nor pip. On Debian or Ubuntu: sudo apt install python3-venv" >&2; exit 2; fi
	@mv $(SCRATCH)/uv/bin/uv $@ && rm -rf $(SCRATCH)
