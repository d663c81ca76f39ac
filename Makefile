# make            fills build/ as make install would
# make install    copies that to PREFIX, below DESTDIR if that is set
# make dist       packs it, with the source, for another machine
# make demo       runs a small job and shows its log
# make test       runs the tests, after installing the packages that they need
# make test-all   runs them at full length, and the slow ones too
# make test-gpu   runs the CUDA tests and the device benchmark; without Go, from what make gpu-kit has left
# make lint       runs the linters
# make page       bundles the script and style of hpclog report, after a change to them
# make bench      measures hpclog beside its peers

PREFIX ?= /usr/local
BUILD ?= build
# Valgrind 3.19 gives up on a program whose library has clang's DWARF 5.
CFLAGS ?= -O2 -gdwarf-4
GO ?= go
OBJCOPY ?= objcopy

VERSION := $(shell sed -n 's/^.define HPCLOG_VERSION "\(.*\)"/\1/p' cgoexport/hpclog.h)
MODULE := github.com/hpclog/hpclog
# For hpclog --version. A commit's name would miss changes since, and an archive has none.
SOURCE_SUM = $(shell find Makefile go.* cgoexport channels cmd gpu internal log mpi python/hpclog python/layer python/startup sinks -name node_modules -prune -o -name __pycache__ -prune -o -type f -print0 | \
	LC_ALL=C sort -z | xargs -0 cat | sha256sum | cut -c1-12)
DIST := hpclog-$(VERSION)-linux-$(shell uname -m)
# Not every shell expands the tilde in PREFIX=~/.local.
TREE = $(if $(filter ~/%,$(firstword $(PREFIX))),$(subst ~/,$(HOME)/,$(PREFIX)),$(PREFIX))
SONAME := libhpclog.so.0
LINT_VERSION := 2.12.2
LINT_PREFIX := $(CURDIR)/build/conda/golangci-lint-$(LINT_VERSION)
PYTHON_LINTERS := ruff=0.16.9 mypy=2.3.0
PYTHON_LINT_PREFIX := $(CURDIR)/build/conda/$(subst =,-,$(subst $() ,-,$(PYTHON_LINTERS)))
NODE_VERSION := 24
NODE_PREFIX := $(CURDIR)/build/conda/nodejs-$(NODE_VERSION)
PAGE := internal/present/report/page
NPM := cd $(PAGE) && PATH="$(NODE_PREFIX)/bin:$$PATH" npm
# Checkouts must share no cached result that holds a path, since the linter opens it: neither its own findings,
# nor cgo's output in Go's cache. -D only keeps those apart.
LINT := GOLANGCI_LINT_CACHE=$(CURDIR)/build/lint-cache GOFLAGS='-trimpath -gcflags=$(MODULE)/...=-D=$(CURDIR)' $(LINT_PREFIX)/bin/golangci-lint run

# Where the static library looks for hpclog-drain.
BINDIR = $(abspath $(BUILD))/bin

# WERROR=1, which the tests and CI set, makes warnings fail the build.
# STRICT=1 is for compilers without GNU's dialect and inline assembly.
DIALECT = $(if $(STRICT),-std=c11 -fno-asm,-std=gnu11)
C_OPTIONS = $(DIALECT) -fPIC -fvisibility=hidden -fno-plt -pthread -Wall -Wextra -Wshadow $(if $(WERROR),-Werror) $(CPPFLAGS) $(CFLAGS)
# Binding at load time keeps the dynamic linker out of signal handlers.
SO_OPTIONS = -shared -Wl,-z,now,-z,nodelete -static-libgcc $(LDFLAGS)
C_INPUTS := $(wildcard cgoexport/*.h cgoexport/*.inc cgoexport/layer/*.h) Makefile

# Each object is compiled once, for the libraries and for every layer. Only the
# static library has its own spawn.c and unload.c.
OBJ = $(BUILD)/obj
objects = $(patsubst cgoexport/%.c,$(OBJ)/%.o,$(1))
STATIC_SOURCES := cgoexport/spawn.c cgoexport/unload.c
LIBRARY_OBJECTS := $(call objects,$(wildcard cgoexport/*.c))
CORE_OBJECTS := $(filter-out %/startup.o %/list.o,$(LIBRARY_OBJECTS))
LAYER_OBJECTS := $(CORE_OBJECTS) $(call objects,$(wildcard cgoexport/layer/*.c))

LIBRARIES := $(addprefix $(BUILD)/lib/,hpclog/hpclog-site.so libhpclog.so libhpclog.a libhpclog-preload.so libhpclog-helpers.so libhpclog-audit.so libhpclog-torch.so)

# A layer has its own copy of the library, and is built if its headers are found.
MPI_FLAGS_openmpi := $(shell scripts/mpi-flags openmpi $(MPICC))
MPI_FLAGS_mpich := $(shell scripts/mpi-flags mpich $(MPICC))
MPI_FLAGS_abi := $(shell scripts/mpi-flags abi $(MPICC))
OMP_TOOLS_H ?= $(firstword $(wildcard $(shell $(CC) -print-file-name=include)/omp-tools.h /usr/include/omp-tools.h \
	$(shell clang -print-resource-dir 2>/dev/null)/include/omp-tools.h /usr/lib/llvm-*/lib/clang/*/include/omp-tools.h))
HAS_OPENCL := $(shell echo | $(CC) $(CPPFLAGS) -include CL/cl_layer.h -E - >/dev/null 2>&1 && echo yes)
CUDA_HOME ?= $(patsubst %/bin/nvcc,%,$(shell command -v nvcc))
CUDA_FOLDERS := $(if $(CUDA_HOME),$(wildcard $(CUDA_HOME) $(CUDA_HOME)/targets/*-linux $(CUDA_HOME)/extras/CUPTI))
CUPTI := $(firstword $(wildcard $(foreach folder,$(CUDA_FOLDERS),$(foreach lib,lib* lib/*,$(folder)/$(lib)/libcupti.so.[0-9][0-9] $(folder)/$(lib)/libcupti.so.[0-9][0-9].[0-9]))))
LAYERS := $(foreach mpi,openmpi mpich abi,$(if $(MPI_FLAGS_$(mpi)),$(BUILD)/lib/libhpclog-mpi-$(mpi).so)) \
	$(if $(OMP_TOOLS_H),$(BUILD)/lib/libhpclog-omp.so) $(if $(HAS_OPENCL),$(BUILD)/lib/libhpclog-opencl.so) \
	$(if $(CUPTI),$(BUILD)/lib/libhpclog-cuda.so)

HEADER_SOURCES := cgoexport/hpclog.h cgoexport/hpclog_inline.h cgoexport/hpclog_gpu.h $(wildcard cgoexport/cpp/*) cgoexport/fortran/hpclog.fh \
	gpu/internal/protocol/hpclog_device.h gpu/opencl/hpclog_cl.h gpu/cuda/hpclog_cuda.cuh
HEADERS := $(addprefix $(BUILD)/include/,$(notdir $(HEADER_SOURCES)))
FORTRAN_MODULES := $(BUILD)/include/hpclog.f90 $(BUILD)/include/hpclog_f2018.f90
PACKAGING := $(addprefix $(BUILD)/lib/,pkgconfig/hpclog.pc cmake/hpclog/hpclog-config.cmake cmake/hpclog/hpclog-config-version.cmake)
MODULEFILES := $(foreach name,hpclog hpclog-site,$(BUILD)/share/modulefiles/$(name)/$(VERSION))
SITE_FILES := $(patsubst packaging/site/%,$(BUILD)/share/hpclog/%,$(wildcard packaging/site/*))
LNAV_FORMAT := $(BUILD)/share/hpclog/lnav.json
PYTHON_PACKAGE := $(patsubst python/%,$(BUILD)/lib/python/%,$(wildcard python/hpclog/*.py python/hpclog/py.typed)) \
	$(patsubst python/startup/%,$(BUILD)/lib/python/hpclog-startup/%,$(wildcard python/startup/*.py python/startup/*/*.py))

.PHONY: all libraries programs install dist demo test test-all gpu-kit test-gpu packages page linters lint bench clean

all: programs libraries $(LAYERS)

libraries: $(LIBRARIES) $(HEADERS) $(FORTRAN_MODULES) $(PACKAGING) $(MODULEFILES) $(SITE_FILES) $(LNAV_FORMAT) $(PYTHON_PACKAGE)

programs: $(BUILD)/bin/hpclog
	CGO_ENABLED=0 $(GO) build -trimpath -o $(BUILD)/bin/ ./cmd/hpclog-drain
	CGO_ENABLED=0 $(GO) build -trimpath -ldflags '-X $(MODULE)/internal/command.sourceSum=$(SOURCE_SUM)' -o $(BUILD)/bin/hpclog-commands ./cmd/hpclog

# The waiter of hpclog run. It leaves every other command to hpclog-commands.
$(BUILD)/bin/hpclog: $(wildcard cmd/hpclog/waiter/*) $(addprefix $(OBJ)/,folder.o spawn.o system.o unload.o wait.o)
	@mkdir -p $(@D)
	$(CC) $(C_OPTIONS) $(LDFLAGS) -o $@ $(filter %.c %.o,$^)

$(HEADERS): $(HEADER_SOURCES)
	install -D -m 644 $(filter %/$(@F),$^) $@

$(BUILD)/include/hpclog.f90: $(addprefix cgoexport/fortran/,compose.awk arrays.f90 hpclog.f90)
$(BUILD)/include/hpclog_f2018.f90: $(addprefix cgoexport/fortran/,compose.awk arrays.f90 any_rank.f90 hpclog.f90)
$(FORTRAN_MODULES):
	@mkdir -p $(@D)
	awk -f $^ >$@

$(sort $(LIBRARY_OBJECTS) $(LAYER_OBJECTS)): $(OBJ)/%.o: cgoexport/%.c $(C_INPUTS)
	@mkdir -p $(@D)
	$(CC) $(C_OPTIONS) -DHPCLOG_NEVER_UNLOADED -c -o $@ $<

$(BUILD)/lib/libhpclog.so: $(LIBRARY_OBJECTS) cgoexport/hpclog.map
	@mkdir -p $(@D)
	$(CC) $(C_OPTIONS) $(SO_OPTIONS) -Wl,-soname,$(SONAME),--version-script,cgoexport/hpclog.map -o $@.$(VERSION) $(LIBRARY_OBJECTS)
	ln -sf libhpclog.so.$(VERSION) $(@D)/$(SONAME)
	ln -sf $(SONAME) $@

# One object, so that its constructor always comes along and its inner names stay inside.
$(BUILD)/lib/libhpclog.a: $(STATIC_SOURCES) $(filter-out $(call objects,$(STATIC_SOURCES)),$(LIBRARY_OBJECTS))
	@mkdir -p $(@D)
	$(CC) $(C_OPTIONS) -DHPCLOG_BINDIR='"$(BINDIR)"' -r -nostdlib -o $(@D)/hpclog.o $^
	$(OBJCOPY) --localize-hidden $(@D)/hpclog.o
	$(AR) rcs $@ $(@D)/hpclog.o
	@rm $(@D)/hpclog.o

# An RPATH comes before LD_LIBRARY_PATH, where the libhpclog of another release may be.
$(BUILD)/lib/libhpclog-preload.so: $(wildcard cgoexport/preload/*.c) $(BUILD)/lib/libhpclog.so
	$(CC) $(C_OPTIONS) $(SO_OPTIONS) -o $@ $(filter %.c,$^) -L$(@D) -lhpclog -ldl -Wl,--disable-new-dtags,-rpath,'$$ORIGIN'

# What a script's own helpers load in place of the two above: see preload/helpers.c.
$(BUILD)/lib/libhpclog-helpers.so: cgoexport/preload/preload.c $(LIBRARY_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(C_OPTIONS) $(SO_OPTIONS) -Wl,-Bsymbolic -o $@ $^ -ldl

$(BUILD)/lib/libhpclog-audit.so: cgoexport/audit/audit.c $(CORE_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(C_OPTIONS) $(SO_OPTIONS) -o $@ $^

# The site's switch, under each name that a loader may have for $LIB. Where that is the name for 32 bits, it is an empty
# library. The compiler must not turn its loops into calls of the C library.
PROCESSOR := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine)))
MULTILIB := $(filter x86_64,$(PROCESSOR))
WIDE_FOLDERS := lib64 lib/$(subst ppc,powerpc,$(PROCESSOR))-linux-gnu $(if $(MULTILIB),$(if $(wildcard /usr/lib/ld-linux-x86-64.so.2),lib),lib)
NARROW_FOLDERS := $(if $(MULTILIB),$(filter-out $(WIDE_FOLDERS),lib lib32 lib/i386-linux-gnu))
$(BUILD)/lib/hpclog/hpclog-site.so: cgoexport/switch/switch.c $(C_INPUTS)
	mkdir -p $(addprefix $(@D)/,$(WIDE_FOLDERS) $(NARROW_FOLDERS))
	for folder in $(NARROW_FOLDERS); do $(CC) -m32 -shared -nostdlib -Wl,-z,noexecstack -xc /dev/null -o $(@D)/$$folder/$(@F) || exit; done
	$(CC) $(C_OPTIONS) -ffreestanding -fno-stack-protector -Wno-unused-command-line-argument -shared -nostdlib -Wl,-z,now -o $@ $<
	for folder in $(WIDE_FOLDERS); do ln -srf $@ $(@D)/$$folder/; done

# The older kind of hash table has the number of symbols, which hiding.c needs.
$(BUILD)/lib/libhpclog-mpi-%.so: $(wildcard mpi/layer/*) $(LAYER_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(C_OPTIONS) $(SO_OPTIONS) $(MPI_FLAGS_$*) -Wl,-soname,$(@F),--hash-style=both,--version-script,mpi/layer/exports.map -o $@ mpi/layer/*.c $(LAYER_OBJECTS) -ldl

# The header's folder comes last, since it may hold another compiler's stddef.h.
$(BUILD)/lib/libhpclog-omp.so: $(wildcard channels/omp/tool/*) $(LAYER_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(C_OPTIONS) $(SO_OPTIONS) -idirafter $(dir $(OMP_TOOLS_H)) -Wl,--version-script,channels/omp/tool/exports.map -o $@ channels/omp/tool/tool.c $(LAYER_OBJECTS) -ldl

$(BUILD)/lib/libhpclog-opencl.so: $(wildcard gpu/opencl/layer/*) $(LAYER_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(C_OPTIONS) $(SO_OPTIONS) -Wl,--version-script,gpu/opencl/layer/exports.map -o $@ gpu/opencl/layer/*.c $(LAYER_OBJECTS) -ldl

$(BUILD)/lib/libhpclog-cuda.so: $(wildcard gpu/cuda/layer/*) $(LAYER_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(C_OPTIONS) $(SO_OPTIONS) $(CUDA_FOLDERS:%=-idirafter %/include) -DHPCLOG_CUPTI='"$(CUPTI)"' \
		-Wl,--version-script,gpu/cuda/layer/exports.map -o $@ gpu/cuda/layer/*.c $(LAYER_OBJECTS) -ldl

# PyTorch's exceptions pass through it, so it must share the unwinder that throws them.
$(BUILD)/lib/libhpclog-torch.so: $(wildcard python/layer/*) $(LAYER_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(C_OPTIONS) -fexceptions $(filter-out -static-libgcc,$(SO_OPTIONS)) -Wl,--version-script,python/layer/exports.map -o $@ python/layer/*.c $(LAYER_OBJECTS) -ldl

$(PACKAGING) $(MODULEFILES): $(wildcard packaging/*.in) cgoexport/hpclog.h
	@mkdir -p $(@D)
	sed 's/@VERSION@/$(VERSION)/' packaging/$(subst $(VERSION),$(notdir $(@D)).module,$(@F)).in >$@

$(BUILD)/share/hpclog/%: packaging/site/%
	install -D -m $(if $(suffix $<),644,755) $< $@

$(LNAV_FORMAT): packaging/lnav.json
	install -D -m 644 $< $@

$(BUILD)/lib/python/%: python/%
	install -D -m 644 $< $@

$(BUILD)/lib/python/hpclog-startup/%: python/startup/%
	install -D -m 644 $< $@

# Only the static library knows a path, so only that is built again.
install: all
	rm -rf $(BUILD)/staged
	$(MAKE) $(BUILD)/staged/lib/libhpclog.a BUILD=$(BUILD)/staged OBJ=$(OBJ) BINDIR="$$(realpath -ms '$(TREE)')/bin"
	umask 022 && mkdir -p '$(DESTDIR)$(TREE)' && cp -R --remove-destination $(BUILD)/bin $(BUILD)/lib $(BUILD)/include $(BUILD)/share $(BUILD)/staged/lib '$(DESTDIR)$(TREE)'

# An installed tree, with the source in it: for Go programs, and to build layers for another MPI.
dist:
	rm -rf $(BUILD)/dist
	$(MAKE) install DESTDIR=$(BUILD)/dist PREFIX=/usr/local
	mkdir -p $(BUILD)/dist/usr/local/src
	tar -c --exclude=./build --exclude=__pycache__ --exclude=node_modules --exclude-vcs . | tar -x -C $(BUILD)/dist/usr/local/src
	tar -czf $(BUILD)/$(DIST).tar.gz --owner=0 --group=0 -C $(BUILD)/dist/usr --transform 's/^local/$(DIST)/' local
	rm -rf $(BUILD)/dist
	@echo 'Wrote $(BUILD)/$(DIST).tar.gz'

demo: all
	@GO='$(GO)' CC='$(CC)' scripts/demo $(BUILD)

packages:
	@scripts/packages test

# Go compiles a package anew for each set of flags, so all below keep to few sets.
# The linters run go vet. With -short, long tests do fewer rounds.
GO_TEST = $(GO) test -trimpath -vet=off
PYTHON_TEST = PATH="$(BINDIR):$$PATH" python3 -B -m unittest discover -s python/tests
PACKAGES = $(GO) list ./... | grep -v /hpclog/tests/
# The slowest come first, so that no core is idle at the end.
SUBJECTS := $(addprefix ./tests/,mpi native faults commands report gpu install)

# The race detector cannot judge the journal's shared memory, and would only slow
# down the formats. make test also spares it the packages that are slow to build or to run with it.
NEVER_RACED := format|hlog|logfile|journal
NOT_RACED := $(NEVER_RACED)|otlp|command|cat|hpclog|otlp-drain|hpclog-drain|store|gen

test: packages
	$(MAKE) WERROR=1
	CGO_ENABLED=0 $(GO_TEST) -short $$($(PACKAGES) | grep -E '/($(NOT_RACED))$$')
	$(GO_TEST) -short -race $$($(PACKAGES) | grep -vE '/($(NOT_RACED))$$')
	$(PYTHON_TEST)
	$(GO_TEST) -short -count=1 -timeout 20m $(SUBJECTS)

test-all: packages $(LINT_PREFIX)
	@scripts/packages slow
	$(MAKE) WERROR=1
	$(GO_TEST) $$($(PACKAGES))
	$(GO_TEST) -short -race $$($(PACKAGES) | grep -vE '/($(NEVER_RACED))$$')
	$(PYTHON_TEST)
	$(GO_TEST) -count=1 -timeout 60m -p 1 -tags slow $(SUBJECTS)
	cd tests/collector && $(LINT)

# All that make test-gpu needs of Go, for a machine that has neither that nor a network.
GPU_KIT := build/gpu-kit
gpu-kit:
	CGO_ENABLED=0 $(GO) build -trimpath -ldflags -s -o $(GPU_KIT)/ ./cmd/hpclog-drain
	CGO_ENABLED=0 $(GO) build -trimpath -ldflags -s -o $(GPU_KIT)/hpclog-commands ./cmd/hpclog
	CGO_ENABLED=0 $(GO_TEST) -c -tags slow -ldflags -s -o $(GPU_KIT)/tests ./tests/gpu

# The tests build the C parts with that machine's compilers. They run one at a time, for the benchmark's sake.
test-gpu: $(if $(shell command -v $(GO)),gpu-kit)
	@test -f $(GPU_KIT)/tests || { echo 'Go is missing: run make gpu-kit on a machine that has it, and bring $(GPU_KIT) here'; exit 1; }
	install -D -t build/bin $(GPU_KIT)/hpclog-drain $(GPU_KIT)/hpclog-commands
	cd tests/gpu && MAKEFLAGS=GO=true ../../$(GPU_KIT)/tests -test.v -test.parallel 1 -test.run 'CUDA|Nvcc|Device|Scribbles'

$(LINT_PREFIX):
	micromamba create --yes --quiet --prefix $@ --override-channels --channel conda-forge golangci-lint=$(LINT_VERSION)

$(PYTHON_LINT_PREFIX):
	micromamba create --yes --quiet --prefix $@ --override-channels --channel conda-forge $(PYTHON_LINTERS)

$(NODE_PREFIX):
	micromamba create --yes --quiet --prefix $@ --override-channels --channel conda-forge nodejs=$(NODE_VERSION)

$(PAGE)/node_modules: $(PAGE)/package-lock.json | $(NODE_PREFIX)
	$(NPM) ci --ignore-scripts --silent

# The bundle is kept in the repository, so that building hpclog needs no Node.js.
page: $(PAGE)/node_modules
	$(NPM) run --silent build -- --outdir=built

linters: $(LINT_PREFIX) $(PYTHON_LINT_PREFIX) $(PAGE)/node_modules

# This includes gofmt and go vet. The Collector takes minutes to compile, so
# the checks of its one file that need types are in make test-all.
lint: packages linters
	$(NPM) run --silent lint
	$(NPM) run --silent build -- --outdir=$(abspath $(BUILD))/page
	diff -rq $(PAGE)/built $(BUILD)/page || { echo 'The bundle is stale: run make page'; exit 1; }
	$(PYTHON_LINT_PREFIX)/bin/ruff check --no-cache
	$(PYTHON_LINT_PREFIX)/bin/ruff format --no-cache --check
	cd python && $(PYTHON_LINT_PREFIX)/bin/mypy --cache-dir /dev/null
	for module in . benchmarks tests/browser; do (cd $$module && $(LINT)) || exit; done
	cd tests/collector && $(LINT) --fast-only

bench: all
	@scripts/packages bench
	cd benchmarks && $(GO) run . -build $(abspath $(BUILD)) $(BENCH)

clean:
	rm -rf $(BUILD)
