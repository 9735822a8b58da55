# `make wheel` leaves a wheel and a source package in dist/.
.PHONY: wheel wheel-files
wheel: setup-wheel
	$(TEST_PYTHON) -m build

# python/hatch_build.py calls this, with DESTDIR and a BUILD of its own. Where it can, it leaves nothing but glibc to
# the system. Where it cannot, the result still works on the machine that built it.
ifneq ($(filter wheel-files,$(MAKECMDGOALS)),)
STATIC_NAMES := $(filter-out -lm -ldl -lpthread,$(filter -l%,$(ANALYZER_LIBS))) -lzstd -llzma -lbz2 -lz
library_path = $(shell $(CC) -print-file-name=$(1))
ARCHIVES := $(foreach name,$(STATIC_NAMES:-l%=lib%.a),$(call library_path,$(name)))
UNWINDER := $(call library_path,libunwind-x86_64.so.8)
# A library that is not found comes back as a bare name. The licences come from Debian's packages.
CANNOT_BUNDLE := $(strip $(filter-out /%,$(ARCHIVES) $(UNWINDER)) \
	$(foreach tool,patchelf dpkg-query,$(if $(shell command -v $(tool)),,$(tool))))

ifeq ($(CANNOT_BUNDLE),)
ANALYZER_LIBS := -Wl,--gc-sections,--start-group $(ARCHIVES) -Wl,--end-group $(filter-out $(STATIC_NAMES),$(ANALYZER_LIBS))
wheel-files: install
	mk/scripts/bundle-libraries '$(INSTALL_ROOT)' $(UNWINDER) $(ARCHIVES)
else
wheel-files: install
	@echo "This wheel uses the system's libraries, for want of: $(CANNOT_BUNDLE)" >&2
endif
endif
