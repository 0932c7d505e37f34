# `make demo` and `make test` set up all that they need. MODEL_SET=permissive picks that set.
PYTHON ?= python3
BIN := .venv/bin
# A sourced ROS brings pytest plugins that do not fit this pytest.
PYTEST := PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 $(BIN)/pytest
MODEL_SET ?= $(or $(ROBOMEM_MODEL_SET),default)

.DEFAULT_GOAL := demo
.PHONY: setup setup-demo demo test-models test test-unit lint train

INSTALL_INPUTS := pyproject.toml constraints.txt scripts/setup_python.sh scripts/install_python.py

# Every extra and the development tools.
setup: .venv/installed

.venv/installed: $(INSTALL_INPUTS)
	scripts/setup_python.sh $(PYTHON) .venv dev
	touch $@

# Only the demo's extra. An environment that already has everything is kept up to date as a whole.
setup-demo: $(or $(wildcard .venv/installed),.venv/installed-demo)

.venv/installed-demo: $(INSTALL_INPUTS)
	scripts/setup_python.sh $(PYTHON) .venv demo
	touch $@

demo: setup-demo
	$(BIN)/robomem demo --model-set $(MODEL_SET) --memory build/demo-$(MODEL_SET)

test-models: setup
	$(BIN)/python scripts/fetch_test_models.py build/test-models

# Models and servers use both cores by themselves, so only the unit tier runs in parallel.
test: test-unit test-models
	scripts/setup_tests.sh
	$(PYTEST) --durations 10 -m "models or system"

test-unit: setup
	$(PYTEST) -q -p xdist.plugin -n 2 -m "not models and not system"

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Rebuilds the on-board policy, or with TRACES=FILE goes on from it. Run it again to resume.
train: setup
	$(BIN)/python -m training.policy $(if $(TRACES),--traces $(TRACES) --work build/own-policy,--ship)

include ros.mk
include sim.mk
include bench.mk
