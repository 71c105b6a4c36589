BUILD ?= build
PREFIX ?= /usr/local
OPTIMIZE ?= -O2 -g
# SANITIZE=address,undefined and WERROR=1 are for checks; give each its own BUILD folder.
SANITIZE ?=
WERROR ?=
# For tests/run.py, under `make test`.
TEST_OPTIONS ?=
RUFF ?= ruff
MYPY ?= mypy
# A Python with duckdb and psycopg2. By default `make bench` makes one.
PEERS_PYTHON ?= $(BUILD)/peers/bin/python
# Which of tests/fuzz/NAME.c `make fuzz` runs, and how long each.
FUZZ ?= $(basename $(notdir $(wildcard tests/fuzz/*.c)))
FUZZ_SECONDS ?= 600

PACKAGES := sqlite3 libmicrohttpd libpq libcurl glib-2.0 jansson libxxhash libpcre2-8 libcrypto libisal libedit hiredis
UDF_PACKAGES := glib-2.0 jansson lua5.4 libseccomp
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wvla -Wundef -Wpointer-arith $(if $(WERROR),-Werror)
C_WARNINGS := $(WARNINGS) -Wstrict-prototypes -Wmissing-prototypes -Wwrite-strings
CODEGEN := $(OPTIMIZE) -pthread $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all)
INCLUDES = -I. -I$(BUILD) -D_GNU_SOURCE $(patsubst -I%,-isystem %,$(PACKAGE_FLAGS))
PACKAGE_FLAGS := $(shell pkg-config --cflags $(PACKAGES) $(UDF_PACKAGES) 2>/dev/null)
# Shasta calls one function of libstdc++, and loading the whole of it would add a tenth to each start.
# The loader looks for each symbol in one library after another, so those that supply the most come first.
LIBRARIES := -lcrypto -lc $(shell pkg-config --libs $(PACKAGES) 2>/dev/null) -lcsv -l:libstdc++.a -lm
# A sandboxed plug-in can use only the libraries that the server has loaded.
UDF_LIBRARIES := $(shell pkg-config --libs $(UDF_PACKAGES) 2>/dev/null) -Wl,--no-as-needed -lm -lstdc++

FOLDERS := base rvl compiler tablecache udfserver/wire engine views
MAIN := views/cli/main.c
SOURCES := $(filter-out $(MAIN),$(shell find $(wildcard $(FOLDERS)) -name '*.c' -o -name '*.cc' -o -name '*.[ly]'))
OBJECTS := $(patsubst %,$(BUILD)/%.o,$(basename $(SOURCES)))
UDF_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(shell find udfserver -name '*.c'))
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))
FUZZERS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/fuzz/*.c))
BENCH_PROGRAMS := $(addprefix $(BUILD)/tests/bench/,deltas first_plan)
UNIT_SUPPORT := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/unit/support/*.c))

# A second make sees the packages that the first has just installed. It uses every core unless -j says otherwise.
IN_PARALLEL = --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))
C_FILES = $(shell find $(filter-out udfserver/%,$(FOLDERS)) udfserver tests -name '*.[ch]' -o -name '*.cc')
SHELL_FILES = .ci/run packaging/install packaging/make-deb $(wildcard scripts/* examples/*/*.sh tests/*.sh views/cli/shells/*.bash)
TIDY_CHECKS = $(addprefix tidy/,$(filter %.c %.cc,$(C_FILES)))

.PHONY: all demo test test-browser test-trino threads test-threads run-tests black-box-tests unit-tests test-programs bench fuzz lint tidy format install deb clean packages-present
.SECONDARY:
.DELETE_ON_ERROR:
MAKEFLAGS += --no-builtin-rules

all: $(BUILD)/shasta $(BUILD)/shasta-udfserver

$(BUILD)/shasta: $(BUILD)/$(MAIN:.c=.o) $(BUILD)/libshasta.a
	$(CC) $(CODEGEN) $(LDFLAGS) -o $@ $^ $(LIBRARIES)

$(BUILD)/shasta-udfserver: $(UDF_OBJECTS) $(BUILD)/libbase.a
	$(CC) $(CODEGEN) $(LDFLAGS) -o $@ $^ $(UDF_LIBRARIES)

$(BUILD)/libshasta.a: $(OBJECTS)
$(BUILD)/libbase.a: $(filter $(BUILD)/base/%,$(OBJECTS))
$(BUILD)/libshasta.a $(BUILD)/libbase.a:
	@rm -f $@
	@$(AR) rcs $@ $^

# GCC vectorises the kernels' loops only at -O3, and cannot inline their rows at -Og.
KERNEL_OPTIMIZE := $(if $(filter -O2,$(OPTIMIZE)),-O3,$(if $(filter -Og,$(OPTIMIZE)),-O1))
$(BUILD)/engine/%.o $(BUILD)/base/functions/%.o $(BUILD)/tablecache/encode.o: private KERNEL_FLAGS := $(KERNEL_OPTIMIZE)

C_COMPILER = $(CC) -std=c11 $(INCLUDES) $(C_WARNINGS) $(CODEGEN) $(KERNEL_FLAGS) $(CFLAGS)
COMPILE_C = $(C_COMPILER) -MMD -MP -c -o $@ $<

# Builds for a sanitizer parse GLib's headers once. The plain build does not, so it still finds a missing #include.
# Nor do the kernels, since a precompiled header brings its own -O with it.
PRECOMPILED := $(if $(SANITIZE),$(BUILD)/precompiled.h.gch)

$(BUILD)/precompiled.h.gch: | packages-present
	@mkdir -p $(@D)
	@echo '#include <glib.h>' > $(basename $@)
	$(C_COMPILER) -x c-header -o $@ $(basename $@)

$(BUILD)/%.o: %.c $(PRECOMPILED) | packages-present
	@mkdir -p $(@D)
	$(COMPILE_C) $(if $(KERNEL_FLAGS),,$(addprefix -include ,$(basename $(PRECOMPILED))))

$(BUILD)/%.o: $(BUILD)/%.c
	$(COMPILE_C)

$(BUILD)/%.c $(BUILD)/%.h: %.y | packages-present
	@mkdir -p $(@D)
	bison -Wall $(if $(WERROR),-Werror) --defines=$(BUILD)/$*.h -o $(BUILD)/$*.c $<

$(BUILD)/%.c: %.l | packages-present
	@mkdir -p $(@D)
	flex -o $@ $<

$(BUILD)/views/describe/templates.o: $(wildcard views/describe/*.json)
$(BUILD)/views/console/files.o: $(wildcard views/console/*.* views/console/vendor/*)
$(filter $(BUILD)/rvl/%,$(OBJECTS)): | $(BUILD)/rvl/grammar.h

$(BUILD)/%.o: %.cc | packages-present
	@mkdir -p $(@D)
	$(CXX) -std=c++17 $(INCLUDES) $(WARNINGS) $(CODEGEN) $(CXXFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/tests/unit/test_%: $(BUILD)/tests/unit/test_%.o $(UNIT_SUPPORT) $(BUILD)/libshasta.a
	$(CC) $(CODEGEN) $(LDFLAGS) -o $@ $^ $(LIBRARIES) -lcmocka

packages-present:
	@{ pkg-config --exists $(PACKAGES) $(UDF_PACKAGES) && flex --version && bison --version && $(CXX) --version && \
	    $(CC) $(CFLAGS) -E -include csv.h -x c /dev/null; } >/dev/null 2>&1 || \
	    { echo "A tool or library that the build needs is missing. Run: scripts/install-packages" >&2; exit 1; }

demo:
	@scripts/install-packages demo
	@echo "Building $(BUILD)/shasta"
	@$(MAKE) $(IN_PARALLEL) --silent all
	@examples/ads/demo.sh $(BUILD)/shasta

test:
	@scripts/install-packages test
	@echo "Building $(BUILD)/shasta and the tests"
	@$(MAKE) $(IN_PARALLEL) --silent test-programs
	@scripts/with-postgres $(MAKE) $(IN_PARALLEL) run-tests

threads:
	@scripts/install-packages test
	@$(MAKE) $(IN_PARALLEL) --silent BUILD=$(BUILD)/threads SANITIZE=thread OPTIMIZE='-O1 -g1' all

# The torture test and the gateway's reloads under ThreadSanitizer.
test-threads: threads
	SHASTA=$(BUILD)/threads/shasta scripts/with-postgres python3 tests/run.py test_torture.Torture feed_root_via feed_history test_operations.Reloads test_ingest_sqlite.Races

test-programs: all $(UNIT_TESTS) $(BENCH_PROGRAMS)

# These three expect to run under scripts/with-postgres.
run-tests: unit-tests black-box-tests

black-box-tests: all
	SHASTA=$(BUILD)/shasta python3 tests/run.py --slowest 10 $(TEST_OPTIONS)

unit-tests: $(UNIT_TESTS)
	@for test in $^; do log=$$($$test 2>&1) || { printf '%s\n' "$$log"; exit 1; }; echo "$$test passed"; done

BENCH = SHASTA=$(BUILD)/shasta PYTHONPATH=tests $(PEERS_PYTHON) -m

bench:
	@scripts/install-packages test bench
	@$(MAKE) $(IN_PARALLEL) --silent all $(BENCH_PROGRAMS) $(if $(filter $(BUILD)/%,$(PEERS_PYTHON)),$(BUILD)/peers/installed)
	$(BENCH) bench.race --save $(BUILD)/dashboard_reports.json
	$(BENCH) bench.race --save $(BUILD)/further_reports.json --reports tests/bench/more_reports
	$(BENCH) bench.plot docs/performance.svg $(BUILD)/dashboard_reports.json $(BUILD)/further_reports.json
	$(BENCH) bench.race --pause 5
	$(BENCH) bench.throughput
	$(BENCH) bench.memory
	$(BENCH) bench.scale
	$(BENCH) bench.interfaces
	$(BENCH) bench.race --store sqlite
	$(BENCH) bench.deltas $(BUILD)/tests/bench/deltas
	$(BENCH) bench.first_plan $(BUILD)/tests/bench/first_plan
	$(BENCH) bench.feed
	$(BENCH) bench.rollup
	$(BENCH) bench.udfs
	$(BENCH) bench.gateway --seconds 120
	@$(if $(SHASTA_TPCH_PYTHON),,$(MAKE) --silent build/tpch/installed)
	$(BENCH) bench.tpch
	$(BENCH) bench.ingest
	@$(MAKE) --silent build/clients/installed
	$(BENCH) bench.cluster

$(BENCH_PROGRAMS): %: %.o $(BUILD)/libshasta.a
	$(CC) $(CODEGEN) $(LDFLAGS) -o $@ $^ $(LIBRARIES)

# Generates the data for examples/tpch. Later builds of DuckDB lack the extension.
build/tpch/installed:
	micromamba create --quiet --yes --prefix $(abspath $(@D)) --channel conda-forge python-duckdb=1.1.3
	@touch $@

# What examples/clients and examples/deploy are tested with. It needs Node.js 18 or later.
build/clients/installed: examples/clients/package-lock.json
	micromamba create --quiet --yes --prefix $(abspath $(@D)) --channel conda-forge \
	    python=3.11 pandas=3.0 pandas-stubs=3.0 nginx
	npm ci --silent --ignore-scripts --no-audit --prefix examples/clients
	@touch $@

# The console and the example dashboard in headless Chromium. It leaves a screenshot in build/dashboard.png.
test-browser: all build/clients/installed
	@scripts/install-packages browser
	SHASTA_TEST_CHROMIUM=$$(command -v chromium) python3 tests/run.py test_clients.Dashboard test_console

build/trino/installed:
	micromamba create --quiet --yes --prefix $(abspath $(@D)) --channel conda-forge trino-server=434
	@touch $@

# The tests whose names hold "trino", against a throwaway server or the one that SHASTA_TEST_TRINO names.
test-trino: $(if $(SHASTA_TEST_TRINO)$(SHASTA_TEST_TRINO_PREFIX),,build/trino/installed)
	@scripts/install-packages test
	@$(if $(SHASTA_TPCH_PYTHON),,$(MAKE) --silent build/tpch/installed)
	@$(MAKE) $(IN_PARALLEL) --silent all $(BUILD)/tests/unit/test_functions_trino
	SHASTA=$(BUILD)/shasta scripts/with-postgres scripts/with-trino python3 tests/run.py trino

$(BUILD)/peers/installed:
	scripts/install-peers $(@D)

# What a run has learnt stays in NAME.corpus for the next, and an input that fails is written beside it.
fuzz:
	@scripts/install-packages fuzz
	@$(MAKE) $(IN_PARALLEL) --silent BUILD=$(BUILD)/fuzz CC=clang CXX=clang++ OPTIMIZE='-O1 -g' \
	    SANITIZE=fuzzer-no-link,address,undefined $(FUZZ:%=$(BUILD)/fuzz/tests/fuzz/%)
	@for name in $(FUZZ); do \
	    program=$(BUILD)/fuzz/tests/fuzz/$$name; mkdir -p $$program.corpus; \
	    G_SLICE=always-malloc $$program -max_total_time=$(FUZZ_SECONDS) -timeout=10 -artifact_prefix=$$program. \
	        $$program.corpus $$(find tests/fuzz -name $$name.seeds) || exit; \
	done

$(FUZZERS): %: %.o $(BUILD)/udfserver/frames.o $(BUILD)/udfserver/output.o $(BUILD)/libshasta.a
	$(CC) $(CODEGEN) -fsanitize=fuzzer $(LDFLAGS) -o $@ $^ $(LIBRARIES)

lint: build/clients/installed
	@scripts/install-packages lint
	@clang-format --dry-run -Werror $(C_FILES)
	shellcheck $(SHELL_FILES)
	$(RUFF) check .
	$(RUFF) format --check .
	$(MYPY) --strict examples/python-udfs
	$(MYPY) --strict --python-executable build/clients/bin/python examples/clients/*.py examples/clients/dashboard
	cd examples/clients && node_modules/.bin/eslint
	examples/clients/node_modules/.bin/eslint --config examples/clients/eslint.config.js views/console tests/browser
	@$(MAKE) $(IN_PARALLEL) --keep-going --output-sync tidy

tidy: $(TIDY_CHECKS)

tidy/%: % $(BUILD)/rvl/grammar.h
	@echo clang-tidy $<
	@clang-tidy --quiet $< -- $(if $(filter %.cc,$<),-std=c++17,-std=c11) -fno-caret-diagnostics $(INCLUDES)

format:
	@clang-format -i $(C_FILES)
	$(RUFF) format .

install:
	@scripts/install-packages
	@echo "Building $(BUILD)/shasta"
	@$(MAKE) $(IN_PARALLEL) --silent all
	packaging/install $(BUILD) $(DESTDIR)$(PREFIX)

deb:
	@scripts/install-packages deb
	@echo "Building $(BUILD)/shasta"
	@$(MAKE) $(IN_PARALLEL) --silent all
	@packaging/make-deb $(BUILD) $(BUILD)

clean:
	rm -rf $(BUILD)

-include $(OBJECTS:.o=.d) $(UDF_OBJECTS:.o=.d) $(UNIT_TESTS:=.d) $(FUZZERS:=.d) $(UNIT_SUPPORT:.o=.d) $(BUILD)/$(MAIN:.c=.d) $(BENCH_PROGRAMS:=.d)
