# `make demo` goes from a fresh checkout to a diagnosed leak.
# One thread, because in a container with few cores OpenMP spins for longer than so small a model takes.
.PHONY: demo
demo: setup-demo all
	@rm -rf $(BUILD)/demo-trace
	OMP_NUM_THREADS=1 $(BUILD)/leaktrace run -o $(BUILD)/demo-trace -- $(PYTHON) examples/train.py
	@$(BUILD)/leaktrace report $(BUILD)/demo-trace --format html -o $(BUILD)/demo.html
	@echo "The same report with charts: $(BUILD)/demo.html"
