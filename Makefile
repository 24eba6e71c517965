.PHONY: demo test
RUN := PATH="$(CURDIR)/.venv/bin:$(CURDIR)/.tools/bin:$$PATH"

demo:
	@scripts/setup
	@$(RUN) python scripts/demo.py

test:
	@scripts/setup test
	@$(RUN) ruff check .
	@$(RUN) ruff format --check .
	@$(RUN) mypy
	@$(RUN) pytest --numprocesses=3 --dist=worksteal
