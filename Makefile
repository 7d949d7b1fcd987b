PYTHON ?= python3
PORT ?= 8000
IMAGE ?= kubevitals
BIN = .venv/bin
READY = .venv/installed
# These run dozens of operators each, and need a two-core machine to themselves.
CROWDED = tests/lab/test_scenarios.py tests/lab/test_stalls.py

# The tests start hundreds of processes. Where this is set, each would compile the whole project anew.
unexport PYTHONDONTWRITEBYTECODE

VERSION = $(shell $(BIN)/hatchling version)
# The same version, as Helm and registries take it: 0.2.1.dev3+g1a2b3c4 is 0.2.1-dev3.g1a2b3c4.
TAG = $(shell echo '$(VERSION)' | sed -E 's/^([0-9]+\.[0-9]+\.[0-9]+)[.+]?([a-z])/\1-\2/; s/\+/./')

.PHONY: run demo check test lint bench screenshot roles lock version image chart chart-files docs

run: $(READY)
	@$(BIN)/python -m lab run --port $(PORT)

demo: $(READY)
	@$(BIN)/python -m lab demo --port $(PORT)

test: $(READY)
	$(BIN)/python -m lab build
	$(BIN)/pytest $(CROWDED)
	$(BIN)/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder $(addprefix --ignore=,$(CROWDED))

check: lint
	$(BIN)/pytest --numprocesses 2 --ignore=tests/lab

lint: $(READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m lab vet

bench: $(READY)
	$(BIN)/python -m benchmarks $(ONLY)

screenshot: $(READY)
	$(BIN)/python -m lab screenshots dist/screenshots
	cp dist/screenshots/fleet-light.png docs/fleet.png

roles: $(READY)
	$(BIN)/python -m lab.default_role

version: $(READY)
	@echo $(VERSION)

image: $(READY)
	docker build --build-arg VERSION=$(VERSION) --tag $(IMAGE):$(TAG) .

chart: $(READY)
	helm package deploy/helm/kubevitals --version $(TAG) --app-version $(TAG) --destination dist

chart-files: $(READY)
	$(BIN)/python -m lab.chart

docs: $(READY)
	$(BIN)/python -m lab.manual

lock: $(READY)
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate pyproject.toml -o requirements.txt
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate pyproject.toml --extra dev -c requirements.txt -o requirements-dev.txt
	echo dask-kubernetes | $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate - -o lab/dask-requirements.txt

$(READY): pyproject.toml requirements-dev.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "kubevitals needs Python 3.11 or later: make PYTHON=python3.12")'
	@echo "Installing kubevitals into .venv (first use only) ..." >&2
	@$(PYTHON) -m venv .venv
	@$(BIN)/pip install --quiet --disable-pip-version-check "$$(grep '^uv==' requirements-dev.txt)"
	@$(BIN)/uv pip install --quiet --compile-bytecode --python .venv -r requirements-dev.txt -e .
	@touch $@
