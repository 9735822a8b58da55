"""The dlsym wrapper and the wrappers of linked calls change nothing that a program can see."""

import pytest

from tests.cuda.machine import DRIVER, SOURCES, environment, main_process, standins_only, wheel_library
from tests.support import LIBRARY, ROOT, checked, compile_c, run


@pytest.mark.parametrize("backend", ["driver", "cupti", "off"])
def test_dlsym_answers_as_it_does_untraced(trace, tmp_path, backend):
    def layer(number, *needed):
        flags = ["-D_GNU_SOURCE", f"-DLAYER={number}", "-O0", "-shared", "-fPIC", "-Wl,-Bsymbolic,--no-as-needed"]
        return compile_c(SOURCES / "look_ups.c", tmp_path, *flags, *needed, "-ldl", name=f"liblayer{number}.so")

    command = [compile_c(SOURCES / "look_ups.c", tmp_path, "-D_GNU_SOURCE", "-ldl"), layer(1, layer(2, layer(3)))]
    untraced = checked(run(command)).stdout
    assert "default cuMemAlloc_v2: absent, errno kept, undefined symbol: cuMemAlloc_v2" in untraced
    assert "layers 321, local scope 1" in untraced
    assert checked(trace.record(command, env={"LEAKTRACE_CUDA": backend})).stdout == untraced


def test_a_program_may_find_the_functions_that_it_replaces_with_dlsym(trace, tmp_path):
    """Sanitizers do, so the wrapper must not call any of them."""
    source = """
        #include <dlfcn.h>
        #include <unistd.h>
        int strcmp(const char *first, const char *second) {
            static int (*real)(const char *, const char *), looking;
            if (!real && looking++)
                _exit(9);
            if (!real && dlsym(RTLD_NEXT, "cuserid"))
                real = dlsym(RTLD_NEXT, "strcmp");
            return real(first, second);
        }
        int main(void) { return strcmp("same", "same"); }
    """
    checked(trace.record([compile_c(source, tmp_path, "-D_GNU_SOURCE", "-rdynamic", "-ldl")]))


def test_each_caller_reaches_the_cupti_that_it_is_linked_against(trace, tmp_path):
    def profiler(release):
        name = f"libcupti.so.{release}"
        source = f"int cuptiSubscribe(void) {{ return {release}; }}"
        cupti = compile_c(source, tmp_path, "-shared", "-fPIC", f"-Wl,-soname,{name},--default-symver", name=name)
        source = "int cuptiSubscribe(void); int start(void) { return cuptiSubscribe(); }"
        return compile_c(source, tmp_path, "-shared", "-fPIC", cupti, f"-Wl,-rpath,{tmp_path}", name=f"lib{release}.so")

    source = """
        #include <dlfcn.h>
        #include <stdio.h>
        int main(int argc, char **argv) {
            for (int i = 1; i < argc; i++)
                printf("%d ", ((int (*)(void))dlsym(dlopen(argv[i], RTLD_NOW | RTLD_GLOBAL), "start"))());
        }
    """
    command = [compile_c(source, tmp_path, "-ldl"), profiler(12), profiler(13)]
    cupti = {"LEAKTRACE_CUDA": "cupti"}
    assert checked(trace.record(command, env=cupti)).stdout == checked(run(command)).stdout == "12 13 "
    tool = compile_c("int cuptiSubscribe(void) { return 1; }", tmp_path, "-shared", "-fPIC", name="libtool.so")
    assert checked(trace.record(command, env={**cupti, "LD_PRELOAD": f"{LIBRARY}:{tool}"})).stdout == "1 1 "


def test_without_a_driver_weak_references_stay_null(trace, tmp_path):
    source = """
        #include <stdio.h>
        __attribute__((weak)) int cuMemAlloc_v2(unsigned long *, unsigned long);
        int main(void) { printf("%d", cuMemAlloc_v2 != 0); }
    """
    assert checked(trace.record([compile_c(source, tmp_path, "-fPIC")])).stdout == "0"


OPENS_AND_RUNS = """
    #include <dlfcn.h>
    #include <stdio.h>
    int main(int argc, char **argv) {
        for (int i = 1; i < argc; i++) {
            int (*start)(void) = dlsym(dlopen(argv[i], RTLD_LAZY), "start");
            printf("%d ", start ? start() : 0);
        }
    }
"""
NAMESAKES = """
    void *cuMemAlloc_v2, *cuptiSubscribe;
    double cuMemMap(double first, double second) { return first * second; }
    int free_sized(int number) { return number; }
    int InitializeInjection(void) { return 100; }
    __attribute__((constructor)) static void load(void) { cuMemAlloc_v2 = cuptiSubscribe = (void *)1000; }
    int start(void) { return (long)cuMemAlloc_v2 + InitializeInjection() + cuMemMap(2, 5) + free_sized(1); }
"""


@pytest.mark.parametrize("backend", ["driver", "cupti", "off"])
def test_a_library_keeps_its_own_variables_and_functions_whatever_their_names(trace, tmp_path, backend):
    library = compile_c(NAMESAKES, tmp_path, "-shared", "-fPIC", name="libloader.so")
    opens = compile_c(OPENS_AND_RUNS, tmp_path, "-ldl")
    source = (
        "extern void *cuMemAlloc_v2; int start(void); int main(void) { return (long)cuMemAlloc_v2 - start() + 111; }"
    )
    linked = compile_c(source, tmp_path, library, name="linked")

    checked(trace.record([linked], env=environment(backend)))
    assert checked(trace.record([opens, "libcuda.so.1", library], env=environment(backend))).stdout == "0 1111 "


@standins_only
@pytest.mark.parametrize("binding", ["-Wl,-z,lazy", "-Wl,-z,now", "-fno-plt"])
def test_an_opened_library_that_is_linked_against_the_driver_is_watched(trace, tmp_path, binding):
    source = """
        #include <dlfcn.h>
        #include "tests/cuda/driver_api.h"
        int (*in_table)(word *, size_t, unsigned) = cuMemAllocManaged;
        int start(void) {
            int (*found)(word *, size_t) = dlsym(RTLD_DEFAULT, "cuMemAlloc_v2");
            word address;
            return found(&address, 2 << 20) + in_table(&address, 4 << 20, 1);
        }
        __attribute__((constructor)) static void load(void) {
            word context, address;
            cuInit(0), cuDevicePrimaryCtxRetain(&context, 0), cuCtxSetCurrent(context);
            cuMemAlloc_v2(&address, 1 << 20);
        }
    """
    loader = compile_c("void *cuMemAlloc_v2;", tmp_path, "-shared", "-fPIC", name="libloader.so")
    flags = ["-D_GNU_SOURCE", f"-I{ROOT}", "-w", "-shared", "-fPIC", binding, DRIVER, "-ldl"]
    library = compile_c(source, tmp_path, *flags, name="libuser.so")

    done = trace.record([compile_c(OPENS_AND_RUNS, tmp_path, "-ldl"), loader, library], env=environment())
    assert checked(done).stdout == "0 0 "
    assert {peak["device"]: peak["bytes"] for peak in main_process(trace.report())["peaks"]}["cuda:0"] == 7 << 20


@standins_only
def test_a_newer_form_of_a_function_is_left_alone_with_a_warning(trace, tmp_path):
    newer_driver = """
        static int present(void) { return 13; }
        static int future(void) { return 99; }
        int cuGetProcAddress_v2(const char *name, void **function, int version, long flags, int *status) {
            *function = version >= 99000 && name[5] == 'A' ? future : present;
            return 0;
        }
    """
    program = """
        #include <dlfcn.h>
        #include <stdio.h>
        #include <string.h>
        int main(int argc, char **argv) {
            void *driver = dlopen(argv[1], RTLD_NOW), *found;
            int (*look_up)(const char *, void **, int, long, int *) = dlsym(driver, "cuGetProcAddress_v2");
            for (int i = 2; i < argc; i++) {
                Dl_info place;
                look_up(argv[i], &found, 99000, 0, 0);
                dladdr(found, &place);
                printf("%s %d\\n", basename(place.dli_fname), ((int (*)(void))found)());
            }
        }
    """
    driver = compile_c(newer_driver, tmp_path, "-shared", "-fPIC", name="libcuda.so.1")
    done = trace.record([compile_c(program, tmp_path, "-D_GNU_SOURCE", "-ldl"), driver, "cuMemAlloc", "cuMemFree"])
    assert checked(done).stdout == f"libcuda.so.1 99\n{LIBRARY.name} 13\n"
    process = main_process(trace.report())
    assert not process["complete"]
    assert any("newer form" in warning for warning in process["warnings"])


@standins_only
@pytest.mark.skipif(not wheel_library("libcudart.so.13"), reason="it needs PyPI's runtime for CUDA 13")
def test_nvidias_own_runtime_takes_our_wrappers(trace, tmp_path):
    """It cannot allocate on a stand-in, but it stores the driver's functions before it finds that out."""
    program = """
        #include <dlfcn.h>
        #include <link.h>
        #include <stdio.h>
        #include <string.h>
        static void *wanted;
        static int holds(struct dl_phdr_info *object, size_t size, void *unused) {
            for (int i = 0; strstr(object->dlpi_name, "libcudart") && i < object->dlpi_phnum; i++) {
                const ElfW(Phdr) *part = &object->dlpi_phdr[i];
                if (part->p_type == PT_LOAD && part->p_flags & PF_W &&
                    memmem((char *)object->dlpi_addr + part->p_vaddr, part->p_memsz, &wanted, sizeof wanted))
                    return 1;
            }
            return 0;
        }
        int main(int argc, char **argv) {
            void *address, *driver = dlopen("libcuda.so.1", RTLD_NOW); // or the runtime unloads it when it fails
            int (*allocate)(void **, size_t) = dlsym(dlopen(argv[1], RTLD_NOW), "cudaMalloc");
            int result = allocate(&address, 1);
            Dl_info place;
            dladdr(wanted = dlsym(driver, "cuMemAlloc_v2"), &place);
            printf("%d %d %s", result, dl_iterate_phdr(holds, 0), basename(place.dli_fname));
        }
    """
    command = [compile_c(program, tmp_path, "-D_GNU_SOURCE", "-ldl"), wheel_library("libcudart.so.13")]
    result, *untraced = checked(run(command, env=environment())).stdout.split()
    assert untraced == ["1", "libcuda.so.1"]
    assert checked(trace.record(command, env=environment())).stdout.split() == [result, "1", LIBRARY.name]


@standins_only
def test_make_test_gpu_fails_without_a_gpu():
    done = run(["make", "-s", "test-gpu"], cwd=ROOT, env={**environment(), "MAKEFLAGS": None})
    assert done.returncode != 0
    assert "there is no GPU" in done.stderr
