# The assembler embeds these, so the compiler's own list of dependencies lacks them.
$(BUILD)/obj/analyzer/html/html.c.o: $(wildcard analyzer/html/assets/*)
