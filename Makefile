# `make demo` and `make test` each do all the set-up that they need, in .venv.
PYTHON ?= python3
BIN := .venv/bin
TORCH := 2.13.0

.PHONY: demo test lint install

demo: install
	$(BIN)/kgtool demo

# In two processes, whose idle threads must not spin.
test: .venv/developing
	OMP_WAIT_POLICY=passive $(BIN)/pytest --numprocesses 2 --dist loadfile

lint: .venv/developing
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

install: .venv/installed

# On Linux, PyPI's torch brings gigabytes of CUDA. Without an NVIDIA GPU, take the CPU build first:
# from pip's own indexes if they have it, else from PyTorch's, else let the next step choose.
.venv/created:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --upgrade pip
	if [ "$$(uname)" = Linux ] && ! nvidia-smi >/dev/null 2>&1; then \
	  $(BIN)/pip install --quiet "torch==$(TORCH)+cpu" 2>/dev/null || \
	  $(BIN)/pip install "torch==$(TORCH)" --index-url https://download.pytorch.org/whl/cpu || true; \
	fi
	touch $@

.venv/installed: .venv/created pyproject.toml
	$(BIN)/pip install --quiet --editable .
	touch $@

# The first time, this compiles llama.cpp, which takes some minutes. pip keeps the wheel.
.venv/developing: .venv/created pyproject.toml
	CMAKE_ARGS="-DLLAVA_BUILD=OFF $$CMAKE_ARGS" $(BIN)/pip install --quiet --editable ".[cluster,llm,train,dev]"
	touch $@ .venv/installed
