PYTHON ?= python3
BIN := .venv/bin
# Libraries are compiled as they are first imported, which is quicker than compiling all of them on install.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: report test test-peers lint recompute bench lock chromium

report: .venv/.installed
	$(BIN)/python build.py

test: .venv/.installed node_modules/.installed chromium
	$(BIN)/pytest -q -n auto --dist loadfile

# Against PyTorch, TransformerLens and SAELens.
test-peers: .venv/.peers
	$(BIN)/pytest -q tests/peers

lint: .venv/.installed node_modules/.installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm run --silent lint

# One thread a study, as when they were recorded.
recompute: .venv/.installed
	PJRT_NPROC=1 OPENBLAS_NUM_THREADS=1 $(BIN)/nablaframe verify --recompute

bench: .venv/.peers chromium report
	for name in builds training dictionaries patching removal verify commands meters pages figures audit; do $(BIN)/python benchmarks/$$name.py || exit; done

lock: .venv/.installed
	$(BIN)/uv pip compile pyproject.toml --extra measure --extra audit --extra cluster --extra dev --universal --python-version 3.11 \
		--no-header --no-annotate --quiet -o requirements.lock

chromium: .venv/.installed
	$(BIN)/python -m nablaframe.audit.install

.venv/.installed: pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile -r requirements.lock
	$(BIN)/pip install --quiet --no-deps --no-build-isolation -e .
	touch $@

.venv/.peers: .venv/.installed requirements-peers.txt
	$(BIN)/pip install --quiet --no-compile -c requirements.lock -r requirements-peers.txt
	touch $@

node_modules/.installed: package-lock.json
	npm ci --silent
	touch $@
