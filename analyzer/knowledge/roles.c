#include "analyzer/knowledge/roles.h"

#include "analyzer/knowledge/pattern.h"

static const char *const PATTERNS[] = {
    [ROLE_HOOK_TABLE] = ("_*forward*_hooks|_*backward*_hooks|_*grad*_hooks|_*state_dict*_hooks|"
                         "_*optimizer*_hooks|_*registration*_hooks"),
    [ROLE_ATTRIBUTE_TABLE] = "_modules|_buffers|_parameters|__dict__",
    [ROLE_LAYER_TABLE] = "_modules",
    [ROLE_KEYED_LAYERS] = "ModuleDict|ParameterDict",
    [ROLE_SAVE_LIST] = "to_save",
    [ROLE_QUEUE_STORE] = "queue|_queue",
    [ROLE_THREAD_LOCAL] = "_thread._local",
    [ROLE_CONTEXT_STORE] = "hamt|hamt_*_node",
    [ROLE_RECYCLED] = "tuple|list|dict|float|int|method|frame",
    [ROLE_CACHE] = "functools._lru_cache_wrapper",
    [ROLE_ARRAY] = "numpy.ndarray",
    [ROLE_SUSPENDED] = "generator|coroutine|async_generator",
    [ROLE_REGISTRY] = ("threading._*|multiprocessing.*._*|subprocess._active|concurrent.futures.*._*|"
                       "asyncio.*._*|*Loop._ready|*Loop._scheduled|ThreadPoolExecutor._threads"),
    [ROLE_COMPREHENSION] = "<*comp>|<genexpr>",
    [ROLE_WEAK_TABLE] = "WeakSet|WeakValueDictionary|SharedCache",
    [ROLE_TASK] = "_asyncio.Task|Task",
    [ROLE_CANCELS_TASKS] = "_cancel_all_tasks",
    [ROLE_REMOVES] = "pop|popleft|remove|clear",
    [ROLE_LEAF_NODE] = "*14AccumulateGradE",
    [ROLE_TANGENT] = "*11ForwardGradE*",
    [ROLE_HOOK_LIST] = "*St8function*",
    [ROLE_PASSES_HOOKS_ON] = "*BackwardHookFunction*",
    [ROLE_INTERPRETER] = "python|python3|python3.*|libpython*",
    [ROLE_GPU_ALLOCATOR] = "*/libc10_cuda.so|*/libc10_hip.so",
    [ROLE_LOADER_WORKER] = "*/torch/utils/data/_utils/worker.py",
    [ROLE_FETCHES_BATCH] = "*/torch/utils/data/_utils/fetch.py",
    [ROLE_HIDES_READS] = "*/torch/_inductor/*|*/torchinductor_*|*/torch/cuda/graphs.py|*/triton/*",
    [ROLE_PRESENTS] =
        ("*/matplotlib/*|*/mpl_toolkits/*|*/seaborn/*|*/plotly/*|*/PIL/*|*/imageio/*|*/pandas/io/*|"
         "*/pandas/plotting/*|*/openpyxl/*|*-packages/rich/*|*/tabulate/*|*/jinja2/*|*-packages/yaml/*"),
    [ROLE_TAGGED] = "*SymNode*|*ConstantIntNode*",
    [ROLE_TEST_RUNNER] =
        "*/_pytest/*|*/pytest/*|*/pluggy/*|*/unittest/result.py|*/unittest/runner.py|*/unittest/*case.py",
    [ROLE_RUNS_TEST] = "pytest_runtest_call|_callTestMethod",
    [ROLE_REGISTERS_HOOK] = "register_*hook",
    [ROLE_SAVES] = "save_for_backward",
    [ROLE_STARTS_THREAD] = "start",
    [ROLE_ENTERS] = "start|__enter__|enter_context",
    [ROLE_DROPS_GRAPH] = "detach|numpy",
    [ROLE_GIVES_NUMBER] = "item|float|int|len|str|bool|round|time|perf_counter|monotonic",
    [ROLE_GENERATES] = "generate|_generate",
    [ROLE_LOADS_WEIGHTS] = "load|load_file|load_model|load_state_dict|from_pretrained|load_*checkpoint",
    [ROLE_SAVES_WEIGHTS] = "save|save_file|save_model|state_dict|save_pretrained|*save_checkpoint",
    [ROLE_NAMES_OPTIMIZER] = "opt|opt_*|*optim*|*.opt|*scheduler",
    [ROLE_SAYS_LITTLE] = "self|cls|args|kwargs",
    [ROLE_LAUNCHES_KERNELS] = "*/triton/runtime/jit.py|*/torch/cuda/graphs.py",
    [ROLE_MAKES_VIEW] = ("aten::slice|aten::select|aten::narrow|aten::split*|aten::chunk|aten::unbind|"
                         "aten::as_strided|aten::diagonal|aten::detach|aten::view|aten::t|aten::transpose"),
    [ROLE_MAKES_DATA] =
        "aten::rand*|aten::empty*|aten::zeros*|aten::ones*|aten::full*|aten::arange|aten::new_*",
    [ROLE_MAY_ALIAS] = ("aten::to|aten::contiguous|aten::reshape|aten::flatten|aten::*squeeze|aten::permute|"
                        "aten::expand|aten::alias|aten::resolve_*"),
    [ROLE_HAS_STATE] =
        "*BatchNorm*|InstanceNorm*|_SpectralNorm|*Observer|*FakeQuantize|*/nn/utils/spectral_norm.py",
    [ROLE_JOINS] = "aten::cat|aten::concat*|aten::*stack",
};

bool has_role(const char *name, enum role role)
{
    return pattern_matches(PATTERNS[role], name);
}
