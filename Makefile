# make book [DATA=path] [PRESET=name] [SENSOR=name] [PPI=number], make test, make gpu, make lab,
# make results DATA=folder, make setup
BIN := .venv/bin
READY := .venv/.ready
CONDA ?= $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool))))
PYTHON ?= python$(shell cat .python-version)
# Any other file in notebooks/ is the user's own, and is left alone.
NOTEBOOKS := $(shell sed -n 's/.*file: \(.*\)\.ipynb.*/\1.py/p' myst.yml)
export PATH := $(CURDIR)/$(BIN):$(PATH)

# The user's values reach the shell as variables, so that no character in a path is ever run.
unexport DATA PRESET SENSOR PPI
export BOOK_DATA := $(value DATA)
export BOOK_PRESET := $(value PRESET)
export BOOK_SENSOR := $(value SENSOR)
export BOOK_PPI := $(value PPI)
BOOK := $(BIN)/spoofkit book $${BOOK_DATA:+"--data=$$BOOK_DATA"} $${BOOK_PRESET:+"--preset=$$BOOK_PRESET"} \
	$${BOOK_SENSOR:+"--sensor=$$BOOK_SENSOR"} $${BOOK_PPI:+"--ppi=$$BOOK_PPI"}

GIVEN := $(foreach name,$(.VARIABLES),$(if $(filter command,$(origin $(name))),$(name)))
ifneq ($(filter-out DATA PRESET SENSOR PPI CONDA PYTHON,$(GIVEN)),)
$(error $(filter-out DATA PRESET SENSOR PPI CONDA PYTHON,$(GIVEN)) is no setting. Use DATA, PRESET, SENSOR or PPI)
endif

.PHONY: book test gpu lab results setup

book: $(READY)
	@$(BOOK)

setup: $(READY)

results: $(READY)
	@test -n "$$BOOK_DATA" && test -z "$$BOOK_SENSOR$$BOOK_PPI" || { echo "make results takes DATA, the folder that holds the data sets, and neither SENSOR nor PPI."; exit 1; }
	@$(BIN)/spoofkit studies $${BOOK_PRESET:+"--preset=$$BOOK_PRESET"} -- "$$BOOK_DATA"

test: $(READY)
	$(BIN)/ruff check --exclude notebooks . $(NOTEBOOKS)
	$(BIN)/ruff format --check --exclude notebooks . $(NOTEBOOKS)
	$(BIN)/mypy
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

gpu: $(READY)
	$(BIN)/pytest tests/gpu
	$(BIN)/python benchmarks/gpu.py

lab: $(READY)
	$(BIN)/jupytext --quiet --sync $(NOTEBOOKS)
	SPOOFKIT_START="$$PWD" $(BIN)/jupyter lab --LabApp.default_url=/lab/tree/notebooks

$(READY): environment.yml pyproject.toml .python-version
	@if $(BIN)/python --version 2>/dev/null | grep -qF " $$(cat .python-version)."; then :; \
	elif $(PYTHON) -c "import ensurepip" 2>/dev/null && node -e "process.exit(parseInt(process.versions.node) < 26 ? 1 : 0)" 2>/dev/null; then \
		$(PYTHON) -m venv --clear .venv; \
	elif test -n "$(CONDA)"; then \
		rm -rf .venv; "$(CONDA)" env create --yes --quiet --prefix "$(CURDIR)/.venv" --file environment.yml; \
	else \
		echo "spoofkit needs $(PYTHON) and Node.js 26, or else micromamba, mamba or conda, which bring both."; exit 1; \
	fi
	sed -n 's/^      - //p' environment.yml > .venv/pins.txt
	$(BIN)/python -m pip install --quiet --requirement .venv/pins.txt --editable .
	@touch $@
