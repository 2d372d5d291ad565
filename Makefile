PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
INSTALL ?= $(BIN)/python -m pip install
AFFY = "$(RDN_TEST_DATA)"/affy

.PHONY: demo test lint benchmark

demo: $(VENV)/.installed
	$(BIN)/rdn demo

# The tests run side by side, so BLAS's own threads would only wait for each other.
test: $(VENV)/.installed-test
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n auto --maxprocesses 4

lint: $(VENV)/.installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

benchmark: $(VENV)/.installed-benchmark $(VENV)/.installed-test
	$(BIN)/python -m benchmarks.latin_square $(AFFY)/latin_u95a --chip $(AFFY)/chip_hgu95av2 \
		--add $(foreach name,rdn_authors rma mas5 gcrma farms,$(AFFY)/reference/latin_$(name).tsv.gz)
	set -e; for name in mixtures fold_changes compare discoveries units gene_sets combine findings real_studies calibration agreement faults speed scale labels outlier_accuracy outlier_genes outlier_speed aberrant; do \
		$(BIN)/python -m benchmarks.$$name "$(RDN_TEST_DATA)"; done
	$(BIN)/python -m benchmarks.aberrant "$(RDN_TEST_DATA)" --speed
	set -e; for name in everything chips report; do $(BIN)/python -m benchmarks.$$name; done

$(VENV)/.installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "rdn needs Python 3.11 or later; name one with make PYTHON=...")'
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) --quiet --editable .
	touch $@

$(VENV)/.installed-%: $(VENV)/.installed
	$(INSTALL) --quiet --editable ".[$*]"
	touch $@
