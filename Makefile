PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
READY := $(VENV)/.installed

VARIABLES := DATASET DATA PRESET METHODS SEEDS DEVICES OUT PARTS YARDSTICK SWEEP
KNOWN := $(VARIABLES) ARGS PYTHON
GIVEN := $(foreach name,$(.VARIABLES),$(if $(filter command line,$(origin $(name))),$(name)))
$(foreach name,$(filter-out $(KNOWN),$(GIVEN)),$(error Unknown variable $(name). Use $(KNOWN); other settings go in ARGS="key=value"))

# Names such as OUT and DATA are often exported for other purposes, so only make's command line sets them.
AMBIENT := $(foreach name,$(VARIABLES) ARGS,$(if $(and $(filter environment,$(origin $(name))),$(value $(name))),$(name)))
$(foreach name,$(AMBIENT),$(warning $(name) in the environment is ignored. To use it, write: make TARGET $(name)=VALUE))
$(foreach name,$(AMBIENT),$(eval override $(name) :=))

# The shell reads each value from the environment, so spaces, quotes and dollar signs in a path stay as they are.
$(foreach name,$(VARIABLES),$(eval override $(name) := $$(value $(name))))
export $(VARIABLES)
OPTIONS = $(if $(DATASET),dataset="$$DATASET") $(if $(DATA),data.root="$$DATA") $(if $(PRESET),preset="$$PRESET") \
	$(if $(METHODS),methods="$$METHODS") $(if $(SEEDS),seeds="$$SEEDS") $(if $(DEVICES),devices="$$DEVICES") \
	$(if $(OUT),out="$$OUT") $(ARGS)

.PHONY: help install benchmark speed results pretrained sweep smoke test lint

help: ## Show this list
	@awk -F ':.*## ' '/^[a-z]+:.*## / {printf "make %-10s %s\n", $$1, $$2}' Makefile

install: $(READY) ## Set up .venv/. The other targets do so when they need it

benchmark: $(READY) ## Compare methods: [DATASET=a,b] [DATA=dir] [PRESET=] [METHODS=a,b|all] [SEEDS=] [DEVICES=] [OUT=] [ARGS=]
	@$(BIN)/crackbench benchmark $(OPTIONS)

speed: $(READY) ## Print each speed ratio: [PARTS=a,b|all] [DATASET=a,b] [YARDSTICK=script] [OUT=] [ARGS=]
	@$(BIN)/python -m experiments.speed $(if $(PARTS),--parts="$$PARTS") $(if $(DATASET),--datasets="$$DATASET") \
		$(if $(YARDSTICK),--yardstick="$$YARDSTICK") $(if $(OUT),--out="$$OUT") $(ARGS)

results: $(READY) ## Rebuild the published tables from experiments/results/, after adding a benchmark's runs to it: [OUT=]
	@$(BIN)/python -m experiments.publish $(if $(OUT),"$$OUT")

pretrained: $(READY) ## Train the packaged model again, and replace it: [OUT=] [ARGS=]
	@$(BIN)/python -m experiments.pretrained $(if $(OUT),--out="$$OUT") $(ARGS)

sweep: $(READY) ## Register a W&B sweep and start an agent, or join one: SWEEP=name|file|entity/project/id [DATASET=] [DEVICES=] [ARGS=]
	@test -n "$$SWEEP" || { echo "Give SWEEP=, such as one of: $(basename $(notdir $(wildcard experiments/sweeps/*.yaml)))" >&2; exit 2; }
	@named="experiments/sweeps/$$SWEEP.yaml"; test -f "$$named" || named="$$SWEEP"; \
		exec $(BIN)/crackbench sweep --wandb "$$named" $(OPTIONS)

smoke: $(READY) ## Run every method on a few images, with no download. It overwrites runs/smoke, and no other directory
	@$(BIN)/crackbench benchmark preset=smoke methods=all $(OPTIONS) \
		$(if $(OUT)$(filter out=%,$(ARGS)),,out=runs/smoke overwrite=true)

test: $(READY) ## Run the tests
	$(BIN)/pytest -q -n 2 --dist worksteal $(ARGS)

lint: $(READY) ## Run ruff on all code, and mypy and the import rules on the source
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

$(READY): pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --editable '.[dev]'
	@touch $@
