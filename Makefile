.PHONY: demo check test test-all lint
RUN := PATH="$(CURDIR)/.venv/bin:$(CURDIR)/.tools/bin:$$PATH"

demo:
	@scripts/setup
	@$(RUN) python scripts/demo.py

check: lint
	@$(RUN) pytest --quiet --numprocesses=2 -m "not slow" tests/unit tests/fence

test: lint
	@scripts/setup test
	@$(RUN) pytest --numprocesses=3 --dist=worksteal

test-all:
	@ALL_TESTS=1 $(MAKE) test

lint:
	@scripts/setup check
	@$(RUN) ruff check .
	@$(RUN) ruff format --check .
	@$(RUN) lint-imports --no-logo
	@$(RUN) mypy
