"""PyTorch's builds for aarch64 have a mimalloc of their own."""

from tests.support import checked, compile_c

DECLARATIONS = """
#include <stddef.h>
void *alloc_cpu(size_t) __asm__("_ZN3c109alloc_cpuEm");
void free_cpu(void *) __asm__("_ZN3c108free_cpuEPv");
"""
LIBRARY = """
static _Alignas(64) char arena[64 << 20], *next = arena;
void *alloc_cpu(size_t size) { return (next += size) - size; }
void free_cpu(void *block) {}
"""
PROGRAM = """
#include <leaktrace.h>
int main(void)
{
    for (int step = 0; step < 30; step++) {
        alloc_cpu(256 << 10);
        free_cpu(alloc_cpu(1 << 20));
        leaktrace_step();
    }
}
"""


def test_tensor_data_that_malloc_never_sees_is_counted(trace, tmp_path):
    library = compile_c(DECLARATIONS + LIBRARY, tmp_path, "-shared", "-fPIC", name="libown.so")
    checked(trace.record([compile_c(DECLARATIONS + PROGRAM, tmp_path, library)]))
    [leak] = trace.report()["leaks"]
    assert leak["bytes_per_step"] == 256 << 10
