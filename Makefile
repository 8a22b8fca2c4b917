PYTHON ?= python3

# The project's own uv, so that python3 and make are all that a fresh clone needs.
UV := .tools/bin/uv
RUN := $(UV) run --locked --quiet

.PHONY: demo test check format wheel

demo: $(UV)
	$(RUN) --no-dev jurat demo $(if $(PORT),--port $(PORT))

test: $(UV)
	$(RUN) pytest --numprocesses 2 $(ARGS)

check: $(UV)
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy
	$(RUN) lint-imports --no-cache
	$(RUN) python manage.py makemigrations --check --dry-run --settings jurat.settings.base

format: $(UV)
	$(RUN) ruff check --fix-only .
	$(RUN) ruff format .

wheel: $(UV)
	$(UV) build --wheel

$(UV):
	$(PYTHON) -m venv .tools
	.tools/bin/python -m pip install --quiet --disable-pip-version-check 'uv>=0.9'
