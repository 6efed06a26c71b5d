PYTHON ?= python3
BIN := .venv/bin
PROTO_BIN := .venv/protoc/bin
PROTOS := $(wildcard protos/leftbehind/v1/*.proto)
STUBS := services/leftbehind/v1

IMAGE ?= leftbehind
TAG ?= $(shell sed -n 's/^version = "\(.*\)"/\1/p' pyproject.toml)
KINDS ?= slim cpu cuda

.PHONY: demo test lint format stubs check-stubs release-protos images drill redis tools

demo: redis .venv/serve.installed
	$(BIN)/leftbehind demo

# The tests share the cores, where a pool of threads would only spin.
test: redis lint tools
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder

# Such as: make drill NAME=kills WITH="number=500 workers=4"
drill: redis .venv/dev.installed tools
	$(BIN)/python -m tests.drills $(NAME) $(WITH)

images:
	for kind in $(KINDS); do \
	docker build --file docker/Dockerfile --target $$kind --tag $(IMAGE):$(TAG)-$$kind . || exit; \
	done

lint: .venv/dev.installed check-stubs
	$(PROTO_BIN)/buf lint
	$(PROTO_BIN)/buf breaking --against protos/released.binpb
	$(PROTO_BIN)/buf format --diff --exit-code
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/lint-imports
	$(BIN)/mypy

format: .venv/dev.installed $(PROTO_BIN)/buf
	$(PROTO_BIN)/buf format --write
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format

# $(call generate,FOLDER) writes the stubs into FOLDER/leftbehind/v1. A proto with no service
# needs no gRPC stub.
generate = PATH="$(CURDIR)/$(PROTO_BIN):$$PATH" && \
	python -m grpc_tools.protoc -Iprotos --python_out=$(1) --mypy_out=quiet:$(1) $(PROTOS) && \
	grep -l '^service ' $(PROTOS) | xargs -r \
	python -m grpc_tools.protoc -Iprotos --grpc_python_out=$(1) --mypy_grpc_out=quiet:$(1)

stubs: $(PROTO_BIN)/buf
	@$(call generate,services)

check-stubs: $(PROTO_BIN)/buf
	@fresh=$$(mktemp -d) && trap 'rm -r "$$fresh"' EXIT && $(call generate,$$fresh) && \
	diff -r -x __init__.py -x __pycache__ $$fresh/leftbehind/v1 $(STUBS) || \
	{ echo "The stubs do not match the protos. Run: make stubs"; exit 1; }

# At each release: what `make lint` holds the protos to from then on.
release-protos: $(PROTO_BIN)/buf
	$(PROTO_BIN)/buf build --exclude-source-info --output protos/released.binpb

redis:
	@scripts/ensure-redis

tools: | $(BIN)/pip
	@scripts/ensure-tools

# pip, because a venv that fails for want of ensurepip leaves its python behind.
$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
	{ echo "leftbehind needs Python 3.11 or newer. Name one: make PYTHON=python3.12" >&2; exit 1; }
	$(PYTHON) -m venv .venv

.venv/%.installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --constraint constraints.txt --editable '.[$*]'
	@touch $@

$(PROTO_BIN)/buf: protos/requirements.txt | $(BIN)/pip
	$(PYTHON) -m venv .venv/protoc
	$(PROTO_BIN)/pip install --quiet --requirement $<
	@touch $@
