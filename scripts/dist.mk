# Part of the Makefile: the static program, a release's files, and the checks for other systems.

MACHINE := $(shell uname -m)
ARCHITECTURES = x86_64 aarch64
RELEASE = $(BUILD)/release
STATIC_TOOLS = $(abspath $(TOOLS))/static
STATIC_LDLIBS = -ljansson -lgit2 -lcurl -lssh2 -lssl -lcrypto -lexpat -lyaml -lz -lzstd

# What depends most on the libraries: encodings, TLS and proxies, keys, stored snapshots, and SSH.
STATIC_SAMPLE = $(addprefix tests/cli/test_,input.py kubernetes_client.py obstructed.py \
	sign_in.py released.py) tests/real/test_ssh.py

# Each takes the architecture.
static_make = $(MAKE) --no-print-directory -s -j$(JOBS) BUILD=$(BUILD)/static/$(1) \
	CC=$(STATIC_TOOLS)/$(1)/bin/cc PKG_CONFIG=true CPPFLAGS=-DSTATEFIX_STATIC CFLAGS=-O2 \
	LDLIBS='$(STATIC_LDLIBS)' UNIT_LDLIBS= HARDENING_LDFLAGS=-Wl,-z,relro,-z,now,--gc-sections
static_pytest = STATEFIX=$(abspath $(BUILD))/static/$(1)/run/statefix STATEFIX_TOOLS=$(TOOLS) \
	STATEFIX_STATIC=$(abspath $(BUILD))/static/statefix-linux-$(1) scripts/isolate.sh $(PYTHON) -m pytest -q

.PHONY: static install-static release test-dist test-release test-portable check-macos check-versions \
	check-workflows old-root objects $(ARCHITECTURES:%=static-%)

static: static-$(MACHINE)

$(ARCHITECTURES:%=static-%): static-%:
	@scripts/need-packages.sh static static-$*
	@JOBS=$(JOBS) scripts/static-libraries.sh $(STATIC_TOOLS) $*
	@cmp -s $(STATIC_TOOLS)/$*/key $(BUILD)/static/$*/key || rm -rf $(BUILD)/static/$*
	+@$(call static_make,$*) all
	@cp $(STATIC_TOOLS)/$*/key $(BUILD)/static/$*/key
	$*-linux-gnu-strip -o $(BUILD)/static/statefix-linux-$* $(BUILD)/static/$*/statefix
	@cp $(STATIC_TOOLS)/$*/LICENSES.txt $(BUILD)/static/statefix-linux-$*.licenses.txt

install-static: static
	install -D -m 755 $(BUILD)/static/statefix-linux-$(MACHINE) '$(DESTDIR)$(PREFIX)/bin/statefix'
	install -D -m 644 $(BUILD)/static/statefix-linux-$(MACHINE).licenses.txt '$(SHARE)/doc/statefix/licenses.txt'

# What the tests start, each directly or through the emulator: the program, and one of their own.
$(BUILD)/static/%/run/statefix: static-%
	@test $* = $(MACHINE) || scripts/need-packages.sh emulator
	+@$(call static_make,$*) $(BUILD)/static/$*/tests/unit/project_dump
	@tests/static/launcher.sh $* $(BUILD)/static/$*/tests/unit/project_dump $(@D)/tests/unit/project_dump
	@tests/static/launcher.sh $* $(BUILD)/static/statefix-linux-$* $@

# The action reads commit.txt, to learn whether a commit that it is pinned to is this release.
release:
	@test -z '$(TAG)' || test '$(TAG)' = v$(VERSION) || { echo 'The tag must be v$(VERSION).'; exit 1; }
	@$(MAKE) --no-print-directory $(ARCHITECTURES:%=static-%) deb dist
	rm -rf $(RELEASE) && mkdir $(RELEASE)
	cp $(BUILD)/static/statefix-linux-* $(BUILD)/statefix_$(VERSION)_*.deb $(BUILD)/statefix-$(VERSION).tar.gz $(RELEASE)
	git rev-parse HEAD >$(RELEASE)/commit.txt
	cd $(RELEASE) && sha256sum -- * >SHA256SUMS

old-root:
	@scripts/need-packages.sh test static-test
	@tests/static/old-root.sh $(TOOLS)/debian-11.tar

test-dist: real-tools old-root $(BUILD)/static/$(MACHINE)/run/statefix check-macos check-versions check-workflows
	$(call static_pytest,$(MACHINE)) tests/static $(STATIC_SAMPLE) $(ARGS)

# These limit the address space to less than the emulator itself takes.
NOT_EMULATED = $(addprefix --deselect=tests/cli/test_input.py::test_,a_huge_file huge_standard_input \
	an_endless_pipe a_compression_bomb)

test-release: old-root $(ARCHITECTURES:%=$(BUILD)/static/%/run/statefix)
	$(call static_pytest,x86_64) -n $(JOBS) tests/cli $(ARGS)
	$(call static_pytest,x86_64) tests/static tests/real/test_ssh.py $(ARGS)
	$(call static_pytest,aarch64) -n $(JOBS) tests/cli $(NOT_EMULATED) $(ARGS)
	$(call static_pytest,aarch64) tests/static/test_roots.py tests/real/test_ssh.py $(ARGS)

# The tests that need nothing of Linux, for the workflow on macOS.
test-portable:
	@scripts/need-packages.sh build test
	@$(MAKE) --no-print-directory -j$(JOBS) test-programs
	@for program in $(filter $(BUILD)/tests/unit/test_%,$(UNIT_TESTS)); do $$program || exit 1; done
	$(PYTEST) $(addprefix tests/cli/test_,released.py recorded_terraform.py kubernetes_client.py aws_probe.py) $(ARGS)

check-macos:
	@scripts/need-packages.sh build
	@scripts/conda-tool.sh $(TOOLS)/zig zig=0.13
	@scripts/check-macos.sh $(TOOLS)/zig/bin/zig $(BUILD)/macos -j$(JOBS)

objects: $(LIB_OBJECTS) $(CLI_OBJECTS)

# One of each release series that conda-forge has. The static program links the newest of both.
OTHER_VERSIONS = libgit2=1.1 libgit2=1.3 libgit2=1.4 libgit2=1.5 libgit2=1.6 libgit2=1.7 libgit2=1.8 \
	libgit2=1.9 libssh2=1.10 libssh2=1.11.0 libssh2=1.11.1
VERSION_USERS = $(wildcard src/snapshot/*.c adapters/probe/ssh/*.c)
OLDEST = $(abspath $(TOOLS))/versions/oldest

$(BUILD)/oldest/statefix: $(VERSION_USERS) $(CLI_OBJECTS) $(LIB_OBJECTS)
	@scripts/conda-tool.sh $(OLDEST) libgit2=1.1 libssh2=1.10
	@mkdir -p $(@D)
	@$(CC) -isystem $(OLDEST)/include $(ALL_CPPFLAGS) $(ALL_CFLAGS) -O0 -Werror $(ALL_LDFLAGS) -O0 \
		$(filter-out $(VERSION_USERS:%.c=$(BUILD)/%.o),$^) $(OLDEST)/lib/libgit2.so $(OLDEST)/lib/libssh2.so \
		-Wl,-rpath,$(OLDEST)/lib $(filter-out -lgit2 -lssh2,$(ALL_LDLIBS)) -o $@

check-versions:
	@scripts/need-packages.sh build test static-test
	@set -e; for version in $(OTHER_VERSIONS); do \
		echo "Compiling against $$version"; \
		scripts/conda-tool.sh $(TOOLS)/versions/$$version --no-deps $$version; \
		case $$version in libgit2*) users='$(filter src/%,$(VERSION_USERS))' ;; \
		*) users='$(filter adapters/%,$(VERSION_USERS))' ;; esac; \
		$(CC) -isystem $(TOOLS)/versions/$$version/include $(ALL_CPPFLAGS) $(ALL_CFLAGS) -Werror -fsyntax-only $$users; \
	done
	@$(MAKE) --no-print-directory -s -j$(JOBS) $(BUILD)/oldest/statefix
	STATEFIX=$(abspath $(BUILD))/oldest/statefix scripts/isolate.sh $(PYTHON) -m pytest -q \
		tests/cli/test_released.py tests/real/test_ssh.py -k 'released or jump'

check-workflows:
	@scripts/conda-tool.sh $(TOOLS)/actionlint actionlint
	$(TOOLS)/actionlint/bin/actionlint .github/workflows/*.yml
