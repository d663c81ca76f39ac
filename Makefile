# make            fills build/ as make install would
# make demo       runs a small job and shows its log
# make test       runs the tests, after installing the packages that they need
# make test-all   also runs the slow tests
# make lint       runs the linters
# make bench      measures hpclog beside its peers

PREFIX ?= /usr/local
BUILD ?= build
CFLAGS ?= -O2 -g
GO ?= go
OBJCOPY ?= objcopy

VERSION := $(shell sed -n 's/^.define HPCLOG_VERSION "\(.*\)"/\1/p' cgoexport/hpclog.h)
SONAME := libhpclog.so.0
LINT := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0

# Where the static library looks for hpclog-drain.
BINDIR = $(abspath $(BUILD))/bin

# WERROR=1, which the tests and CI set, makes warnings fail the build.
C_OPTIONS = -std=gnu11 -fPIC -fvisibility=hidden -fno-plt -pthread -Wall -Wextra -Wshadow $(if $(WERROR),-Werror) $(CFLAGS)
# Binding at load time keeps the dynamic linker out of signal handlers.
SO_OPTIONS = -shared -Wl,-z,now,-z,nodelete -static-libgcc $(LDFLAGS)
C_SOURCES := $(wildcard cgoexport/*.c)
C_INPUTS := $(C_SOURCES) $(wildcard cgoexport/*.h) Makefile

LIBRARIES := $(addprefix $(BUILD)/lib/,libhpclog.so libhpclog.a libhpclog-preload.so libhpclog-audit.so)
HEADERS := $(addprefix $(BUILD)/include/,hpclog.h hpclog.f90)

.PHONY: all libraries programs install demo test test-slow test-all packages lint bench clean

all: programs libraries

libraries: $(LIBRARIES) $(HEADERS)

programs:
	CGO_ENABLED=0 $(GO) build -trimpath -o $(BUILD)/bin/ ./cmd/...

$(BUILD)/include/%: cgoexport/%
	install -D -m 644 $< $@

$(BUILD)/include/%: cgoexport/fortran/%
	install -D -m 644 $< $@

$(BUILD)/lib/libhpclog.so: $(C_INPUTS) cgoexport/hpclog.map
	@mkdir -p $(@D)
	$(CC) $(C_OPTIONS) -DHPCLOG_NEVER_UNLOADED $(SO_OPTIONS) -Wl,-soname,$(SONAME),--version-script,cgoexport/hpclog.map -o $@.$(VERSION) $(C_SOURCES)
	ln -sf libhpclog.so.$(VERSION) $(@D)/$(SONAME)
	ln -sf $(SONAME) $@

# One object, so that its constructor always comes along and its inner names stay inside.
$(BUILD)/lib/libhpclog.a: $(C_INPUTS)
	@mkdir -p $(@D)
	$(CC) $(C_OPTIONS) -DHPCLOG_BINDIR='"$(BINDIR)"' -r -nostdlib -o $(@D)/hpclog.o $(C_SOURCES)
	$(OBJCOPY) --localize-hidden $(@D)/hpclog.o
	$(AR) rcs $@ $(@D)/hpclog.o
	@rm $(@D)/hpclog.o

$(BUILD)/lib/libhpclog-preload.so: cgoexport/preload/preload.c $(BUILD)/lib/libhpclog.so
	$(CC) $(C_OPTIONS) $(SO_OPTIONS) -o $@ $< -L$(@D) -lhpclog -ldl -Wl,-rpath,'$$ORIGIN'

$(BUILD)/lib/libhpclog-audit.so: cgoexport/audit/audit.c $(C_INPUTS)
	@mkdir -p $(@D)
	$(CC) $(C_OPTIONS) -DHPCLOG_NEVER_UNLOADED -DHPCLOG_AUDITOR $(SO_OPTIONS) -o $@ $< $(C_SOURCES)

install:
	$(MAKE) --always-make all BUILD=$(BUILD)/staged BINDIR='$(abspath $(PREFIX))/bin'
	mkdir -p '$(DESTDIR)$(PREFIX)'
	cp -R --remove-destination $(BUILD)/staged/. '$(DESTDIR)$(PREFIX)'

demo: all
	@GO='$(GO)' CC='$(CC)' scripts/demo $(BUILD)

packages:
	@scripts/packages test

# The race detector would only slow down package tests, whose programs run apart.
test: packages
	$(GO) test -race $$($(GO) list ./... | grep -v '/tests$$')
	$(GO) test -count=1 -timeout 9m ./tests

test-slow: packages
	$(GO) test -count=1 -timeout 60m -tags slow -run Slow -v ./tests

test-all: test test-slow

lint:
	test -z "$$(gofmt -l .)"
	$(GO) vet -tags slow ./...
	cd benchmarks && $(GO) vet ./...
	GOBIN=$(abspath $(BUILD))/tools $(GO) install $(LINT)
	$(BUILD)/tools/golangci-lint run
	cd benchmarks && $(abspath $(BUILD))/tools/golangci-lint run

bench: all
	@scripts/packages bench
	cd benchmarks && $(GO) run . -build $(abspath $(BUILD)) $(BENCH)

clean:
	rm -rf $(BUILD)
