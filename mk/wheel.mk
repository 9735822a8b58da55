# `make wheel` leaves a manylinux_2_28 wheel and a source package in dist/. It needs Debian and micromamba.
WHEEL_ARCH ?= $(ARCH)
MANYLINUX := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/leaktrace/manylinux
DIST ?= dist
WHEEL_PACKAGES := autoconf automake autopoint bison dpkg-dev flex gawk gettext libtool m4 pkg-config

.PHONY: wheel test-wheel
wheel: setup-wheel
	@mk/scripts/install-packages $(WHEEL_PACKAGES)
	mk/scripts/wheel-environment $(MANYLINUX)/$(WHEEL_ARCH) $(WHEEL_ARCH)
	mk/scripts/make-wheel $(MANYLINUX)/$(WHEEL_ARCH) $(WHEEL_ARCH) $(TEST_PYTHON) $(DIST)

test-wheel: setup-test wheel
	LEAKTRACE_DIST=$(abspath $(DIST)) LEAKTRACE_MANYLINUX=$(MANYLINUX)/$(ARCH)/compiler \
		$(TEST_PYTHON) -m pytest tests/install -m slow
