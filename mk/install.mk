# `make install` honours PREFIX and DESTDIR. The tool finds the library in ../lib, so the tree can be moved.
PREFIX ?= /usr/local
INSTALL_ROOT = $(DESTDIR)$(PREFIX)
SCHEMAS := $(wildcard schemas/*)

.PHONY: install uninstall
install: all
	install -D -m 755 -t '$(INSTALL_ROOT)/bin' $(BUILD)/leaktrace
	install -D -m 755 -t '$(INSTALL_ROOT)/lib' $(BUILD)/libleaktrace.so
	install -D -m 644 -t '$(INSTALL_ROOT)/include' include/leaktrace.h
	install -D -m 644 -t '$(INSTALL_ROOT)/share/man/man1' docs/leaktrace.1
	install -D -m 644 -t '$(INSTALL_ROOT)/share/leaktrace/schemas' $(SCHEMAS)
	install -D -m 644 -t '$(INSTALL_ROOT)/share/doc/leaktrace' LICENSE
	sed -e 's|@PREFIX@|$(PREFIX)|' -e 's|@VERSION@|$(VERSION)|' mk/leaktrace.pc.in \
		| install -D -m 644 /dev/stdin '$(INSTALL_ROOT)/lib/pkgconfig/leaktrace.pc'

uninstall:
	cd '$(INSTALL_ROOT)' && rm -f bin/leaktrace lib/libleaktrace.so lib/pkgconfig/leaktrace.pc include/leaktrace.h \
		share/man/man1/leaktrace.1 && rm -rf share/leaktrace share/doc/leaktrace
