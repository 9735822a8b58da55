# The CUDA tests' stand-ins and programs, and `make test-gpu`. The tests build `cuda-programs` themselves.
CUDA_HOME ?= /usr/local/cuda
CUDA_OUT := $(BUILD)/tests/cuda
CUDA_CC = mkdir -p $(@D) && $(CC) $(COMMON_FLAGS) -O1 -pthread -o $@ $(filter %.c %.so.1 %.so.13,$^)
CUDA_HEADERS := preload/cuda/nvidia.h include/leaktrace.h $(wildcard tests/cuda/*.h tests/cuda/*/*.h)

# Like NVIDIA's libraries, stand-ins are stripped and bind to their own functions.
STANDIN_FLAGS = -shared -fPIC -s -fvisibility=hidden -Wno-unused-parameter -Wl,-Bsymbolic,-soname,$(@F)
STANDIN_DRIVER := $(CUDA_OUT)/driver/libcuda.so.1
STANDIN_CUPTI := $(CUDA_OUT)/cupti/libcupti-standin.so.13
STANDIN_RUNTIME := $(CUDA_OUT)/runtime/libcudart-standin.so.13
STANDIN_LIBRARIES := $(patsubst %,$(CUDA_OUT)/runtime/lib%-standin.so,cudnn cufft cublasLt)

$(STANDIN_DRIVER): tests/cuda/standins/gpu.c $(wildcard tests/cuda/standins/driver_*.c) $(CUDA_HEADERS)
	$(CUDA_CC) $(STANDIN_FLAGS) -ldl
$(STANDIN_CUPTI): tests/cuda/standins/cupti.c $(STANDIN_DRIVER)
	$(CUDA_CC) $(STANDIN_FLAGS)
# Preloading the runtime brings the libraries with it.
$(STANDIN_RUNTIME): $(wildcard tests/cuda/standins/runtime*.c) $(STANDIN_LIBRARIES) $(CUDA_HEADERS)
	$(CUDA_CC) $(STANDIN_FLAGS) -ldl -Wl,--no-as-needed,-rpath,'$$ORIGIN' $(STANDIN_LIBRARIES)
$(STANDIN_LIBRARIES): $(CUDA_OUT)/runtime/lib%-standin.so: tests/cuda/standins/%.c $(CUDA_HEADERS)
	$(CUDA_CC) $(STANDIN_FLAGS)

CUDA_PROGRAMS := $(addprefix $(CUDA_OUT)/,driver_calls driver_calls_linked second_subscriber libforwarder.so \
	libpool.so libsleeping.so runtime_calls_shared runtime_calls_static)
DRIVER_CALLS := $(wildcard tests/cuda/programs/driver_calls.c tests/cuda/programs/scenario_*.c) $(CUDA_HEADERS)
RUNTIME_CALLS := tests/cuda/programs/runtime_calls.c

# A program that is linked against a stand-in names only the library, so it runs on the real one as well.
$(CUDA_OUT)/driver_calls: $(DRIVER_CALLS)
	$(CUDA_CC) -g -ldl
$(CUDA_OUT)/driver_calls_linked: $(DRIVER_CALLS) $(STANDIN_DRIVER)
	$(CUDA_CC) -g -DLINKED
$(CUDA_OUT)/second_subscriber: tests/cuda/programs/second_subscriber.c $(STANDIN_CUPTI) $(STANDIN_DRIVER)
	$(CUDA_CC) -g
$(CUDA_OUT)/libforwarder.so: tests/cuda/programs/forwarder.c $(CUDA_HEADERS)
	$(CUDA_CC) -shared -fPIC -ldl
$(CUDA_OUT)/libpool.so: tests/cuda/programs/pool_allocator.c
	$(CUDA_CC) -shared -fPIC
$(CUDA_OUT)/libsleeping.so: tests/cuda/programs/sleeping_allocator.c $(STANDIN_DRIVER) $(CUDA_HEADERS)
	$(CUDA_CC) -shared -fPIC
$(CUDA_OUT)/runtime_calls_shared: $(RUNTIME_CALLS) $(STANDIN_RUNTIME)
	$(CUDA_CC) -g
$(CUDA_OUT)/runtime_calls_static: $(RUNTIME_CALLS) tests/cuda/standins/runtime.c $(CUDA_HEADERS)
	$(CUDA_CC) -g -Wno-unused-parameter -ldl

# The same program on NVIDIA's own libraries, which needs the toolkit.
GPU_PROGRAMS := $(addprefix $(CUDA_OUT)/real/runtime_calls_,shared static cublas)
TOOLKIT := -L$(CUDA_HOME)/lib64 -Wl,-rpath,$(CUDA_HOME)/lib64

$(CUDA_OUT)/real/runtime_calls_shared: $(RUNTIME_CALLS)
	$(CUDA_CC) -g $(TOOLKIT) -lcudart
$(CUDA_OUT)/real/runtime_calls_static: $(RUNTIME_CALLS)
	$(CUDA_CC) -g $(TOOLKIT) -lcudart_static -lstdc++ -ldl -lrt
$(CUDA_OUT)/real/runtime_calls_cublas: $(RUNTIME_CALLS)
	$(CUDA_CC) -g -DCUBLAS $(TOOLKIT) -lcudart -lcublas

.PHONY: cuda-programs gpu-programs test-cuda test-gpu
cuda-programs: $(STANDIN_DRIVER) $(STANDIN_CUPTI) $(STANDIN_RUNTIME) $(CUDA_PROGRAMS)
gpu-programs: all cuda-programs $(GPU_PROGRAMS)

test-cuda: setup-test all
	LEAKTRACE_BUILD=$(abspath $(BUILD)) $(TEST_PYTHON) -m pytest tests/cuda $(PYTEST_FLAGS)

# Builds and installs nothing, so that it runs on a borrowed machine with no network and no compiler.
GPU_TEST_SECONDS := 360
GPU_BENCH_SECONDS := 110
test-gpu:
	@$(GPU_PYTHON) tests/cuda/find_gpu.py
	@for file in $(BUILD)/libleaktrace.so $(BUILD)/leaktrace $(CUDA_PROGRAMS) $(GPU_PROGRAMS); do \
		test -e $$file || { echo "test-gpu: $$file is missing. Run 'make gpu-programs' first." >&2; exit 1; }; done
	LEAKTRACE_BUILD=$(abspath $(BUILD)) LEAKTRACE_TEST_GPU=1 timeout $(GPU_TEST_SECONDS) \
		$(GPU_PYTHON) -m pytest tests/cuda -m 'not slow' -raP -p no:cacheprovider; tests=$$?; \
		timeout $(GPU_BENCH_SECONDS) $(GPU_PYTHON) bench/gpu.py $(BUILD)/libleaktrace.so && exit $$tests

# The tests' own environment if this machine has it, and otherwise PYTHON or the system's.
GPU_PYTHON = $(or $(wildcard $(TEST_PYTHON)),$(OWN_PYTHON),python3)

TIDY_SKIP += $(if $(wildcard $(CUDA_HOME)/include/cupti.h),,tests/cuda/declarations.c)
$(BUILD)/tidy/tests/cuda/declarations.c.ok: TIDY_FLAGS += -isystem $(CUDA_HOME)/include
$(BUILD)/tidy/tests/cuda/standins/%: TIDY_FLAGS += -Wno-unused-parameter
