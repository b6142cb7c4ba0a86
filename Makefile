# Each target makes the virtual environment, installs what it needs there, and builds in place.
PYTHON ?= python3
VENV ?= .venv
# nproc obeys OpenMP's variables. Each test process holds its own memory on the GPU, hence the cap.
JOBS ?= $(shell OMP_NUM_THREADS= OMP_THREAD_LIMIT=8 nproc)

BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check
NATIVE := $(shell find csrc kernels -regex '.*\.\(c\|h\|cpp\|cu\|cuh\)')

.PHONY: build demo test lint format clean
.NOTPARALLEL:

build: $(VENV)/has-tools
	$(BIN)/python setup.py --quiet build_ext --inplace

# The report recommends the cuda extra only where there is a GPU that lacks a library.
ADD_LIBRARIES = if $(BIN)/python -m gpuarr | grep -F 'gpuarr[cuda]'; then $(MAKE) $(VENV)/has-cuda; fi

demo: $(VENV)/has-demo build
	@$(ADD_LIBRARIES)
	$(BIN)/python examples/dirichlet.py
	$(BIN)/python examples/kmeans.py

test: $(VENV)/has-test build
	@$(ADD_LIBRARIES)
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -q -n $(JOBS) --dist worksteal \
		-o faulthandler_timeout=600 -o faulthandler_exit_on_timeout=true $(ARGS)

lint: $(VENV)/has-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	@echo clang-format && $(BIN)/clang-format --dry-run -Werror $(NATIVE)
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python build_support/toolkit.py includes > $(VENV)/includes
	find csrc -name '*.c' | xargs -P $(JOBS) -I FILE $(BIN)/clang-tidy --quiet FILE -- \
		-std=gnu11 -Icsrc -Ikernels @$(VENV)/includes

format: $(VENV)/has-lint
	$(BIN)/ruff format
	@$(BIN)/clang-format -i $(NATIVE)

clean:
	rm -rf build dist *.egg-info gpuarr/*.so

# The build's tools stay installed, so that a later build compiles only what has changed.
$(VENV)/has-tools: pyproject.toml build_support/toolkit.py
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python build_support/toolkit.py requirements > $(VENV)/tools.txt
	$(INSTALL) -r $(VENV)/tools.txt
	touch $@

$(VENV)/has-%: $(VENV)/has-tools
	@echo "Installing gpuarr[$*]. The first build takes a few minutes."
	$(INSTALL) --no-build-isolation --editable '.[$*]'
	touch $@
