# `make test-aarch64` cross-builds on Debian for x86-64, and runs tests/aarch64 under emulation.
ARM_CACHE := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/leaktrace/aarch64
ARM_ROOT := $(ARM_CACHE)/root
ARM_LIBRARIES := $(ARM_ROOT)/usr/lib/aarch64-linux-gnu:$(ARM_ROOT)/lib/aarch64-linux-gnu
ARM_PACKAGES := gcc-aarch64-linux-gnu libc6-dev-arm64-cross mmdebstrap qemu-user qemu-system-arm busybox-static

.PHONY: setup-aarch64 build-aarch64 test-aarch64
setup-aarch64: setup-test
	@mk/scripts/install-packages $(ARM_PACKAGES)
	@mk/scripts/aarch64-environment $(ARM_CACHE) $(TEST_PYTHON)

build-aarch64:
	@$(MAKE) --no-print-directory all BUILD=$(BUILD)/aarch64 CC=aarch64-linux-gnu-gcc \
		CFLAGS='$(CFLAGS) -mbranch-protection=standard -DCOPY_EXIT_SIGNAL=SIGCHLD -idirafter $(ARM_ROOT)/usr/include \
			-idirafter $(ARM_ROOT)/usr/include/aarch64-linux-gnu' \
		LDFLAGS='-L/usr/aarch64-linux-gnu/lib -L$(subst :, -L,$(ARM_LIBRARIES)) -Wl,-rpath-link,$(ARM_LIBRARIES)'

test-aarch64: setup-aarch64
	@$(MAKE) --no-print-directory build-aarch64
	@$(MAKE) --no-print-directory wheel WHEEL_ARCH=aarch64
	LEAKTRACE_BUILD=$(abspath $(BUILD))/aarch64 LEAKTRACE_AARCH64=$(ARM_CACHE) \
		LEAKTRACE_DIST=$(abspath $(DIST)) LEAKTRACE_MANYLINUX=$(MANYLINUX)/aarch64 \
		$(TEST_PYTHON) -m pytest tests/aarch64 $(PYTEST_FLAGS)
