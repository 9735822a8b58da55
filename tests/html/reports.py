"""Made-up reports. Keyword arguments replace members."""

MIB = 1 << 20
DOUBTS = [
    {"kind": "killed_while_growing", "message": "it was killed while it grew"},
    {"kind": "python_unreadable", "message": "its Python cannot be read"},
    {"kind": "no_holders", "message": "a snapshot was skipped for lack of memory"},
    {"kind": "untraced_child", "message": "it started a child that was not traced"},
]


def place(line, source, file="/project/train.py", function="main"):
    return {"file": file, "line": line, "function": function, "source": source}


def hop(edge, name, what, where=None, cut=False, closes=False):
    return {"edge": edge, "name": name, "object": what, "place": where, "break": cut, "closes_cycle": closes}


def timeline(start, per_step, steps=40):
    return [[step, 2 + step / 8, start + per_step * step] for step in range(1, steps + 1)]


def finding(**members):
    return {
        "id": "7f3a91c2",
        "process": "p0",
        "device": "cpu",
        "bytes": 160 * MIB,
        "objects": 480,
        "bytes_per_step": 4 * MIB,
        "bytes_per_second": 32 * MIB,
        "steps": 40,
        "only_saved_or_hook": True,
        "held_by": "saved_tensor",
        "reach": "rooted",
        "path": [
            hop("root", None, "frame of main()", place(71, "for batch in loader:")),
            hop("local", "history", "list, 40 items"),
            hop("item", None, "Tensor [] float32", place(88, "loss = criterion(model(x), y)"), cut=True),
            hop("grad_fn", None, "MseLossBackward0, then 11 more nodes"),
            hop("saved_tensor", "result", "Tensor [64, 256, 8, 8] float32", place(41, "x = self.relu(x)")),
        ],
        "sites": [{**place(41, "x = self.relu(x)"), "bytes": 150 * MIB}],
        "culprit": {**place(90, "history.append(loss)"), "evidence": "this line last resized the list"},
        "advice": "Each loss keeps its whole graph. Store `loss.item()` or `loss.detach()`.",
        "shape": [64, 256, 8, 8],
        "dtype": "float32",
        "timeline": timeline(0, 4 * MIB),
        **members,
    }


def cycle(**members):
    path = [
        hop("root", None, "function scale_gradient", place(12, "def scale_gradient(grad):")),
        hop("closure", "output", "Tensor [64, 512] float32", place(10, "output = layer(x)"), cut=True),
        hop("grad_fn", None, "AddmmBackward0"),
        hop("hook", None, "function scale_gradient", closes=True),
    ]
    own = {"id": "0c1d2e3f", "held_by": "hook", "reach": "uncollectable_cycle", "path": path, "bytes": 40 * MIB}
    return finding(**{**own, "bytes_per_step": MIB, "timeline": timeline(0, MIB), **members})


def repeats(**members):
    return {"count": 3, "bytes_each": 63 * MIB, "file": "/project/train.py", "line": 41, **members}


def repeated(**members):
    """A finding that grows in repeats, with no rate per step."""
    return finding(**{"bytes": 189 * MIB, "bytes_per_step": 0, "steps": 0, "repeats": repeats(), **members})


def kept(why_kept="levelled_off", **members):
    return repeated(**{"why_kept": why_kept, "bytes_per_second": 0, **members})


def holder(**members):
    shared = ("id", "process", "device", "bytes", "objects", "only_saved_or_hook", "held_by", "reach", "path", "sites")
    return {**{key: finding()[key] for key in shared}, "step": 2, **members}


def device(**members):
    return {
        "device": "cpu",
        "verdict": "grows",
        "bytes_per_step": 5 * MIB,
        "bytes_per_second": 40 * MIB,
        "live_bytes": 300 * MIB,
        "tensor_bytes": 220 * MIB,
        "driver_bytes": None,
        "reserved_bytes": None,
        "outside_bytes": None,
        "timeline": timeline(100 * MIB, 5 * MIB),
        **members,
    }


def module(name, own, total, saves=0, kind="Block"):
    sizes = {"bytes": own * MIB, "total_bytes": total * MIB, "checkpoint_saves": saves * MIB}
    return {"name": name, "model": "Net", "type": kind, **sizes}


def saving(kind="checkpointing", size=80, **members):
    where = {"file": "/project/train.py", "line": 41, "function": "forward"}
    words = {"holder": "blocks.*", "advice": "Checkpoint each Block of blocks.*.", "keeps_results": True}
    return {"kind": kind, **where, **words, **({"bytes": size * MIB} if size else {}), **members}


def peak(largest="saved_for_backward", **members):
    relu = place(41, "x = self.relu(x)", function="forward")
    return {
        "device": "cpu",
        "bytes": 250 * MIB,
        "tensor_bytes": 175 * MIB,
        "exact": True,
        "step": 32,
        "seconds": 6,
        "phase": "forward",
        "site": relu,
        "module": "blocks.1",
        "cache_bytes": None,
        "roles": [
            {"role": largest, "bytes": 150 * MIB, "site": relu},
            {"role": "imports", "bytes": 75 * MIB, "site": None},
            {"role": "parameters", "bytes": 25 * MIB, "site": place(20, "model = Net()")},
        ],
        "sites": [{**relu, "bytes": 150 * MIB, "role": largest}],
        "modules": [
            module("blocks.1", 100, 100, saves=80),
            module("blocks.0", 40, 40, saves=30),
            module("", 10, 150, kind="Net"),
            module("blocks", 0, 140, kind="ModuleList"),
        ],
        "earlier": [],
        "flame": [
            [0, 150 * MIB, "main", "/project/train.py", 88],
            [1, 100 * MIB, "forward", "/project/train.py", 41],
            [1, 50 * MIB, "attend", "/venv/site-packages/layers.py", 7],
            [2, 25 * MIB, "forward", "/venv/site-packages/layers.py", 30],
            [0, 75 * MIB, "<import>", None, None],
        ],
        **members,
    }


def leftover():
    words = {"holder": "output", "advice": "Let go of it with `del output`."}
    return {"kind": "output", "bytes": 30 * MIB, "site": place(87, "output = model(x)"), **words}


def resident(**members):
    parts = {"tensors": 220, "allocator_free": 200, "files": 80}
    return {
        "bytes": 500 * MIB,
        "highest_bytes": 500 * MIB,
        "limit_bytes": 800 * MIB,
        "step": 40,
        "parts": [{"name": name, "bytes": size * MIB} for name, size in parts.items()],
        "imports": [{**place(1, "import torch"), "bytes": 90 * MIB}],
        "mapped_files": [{"name": "/models/weights.safetensors", "bytes": 60 * MIB}],
        "own_allocators": [],
        "causes": [{"cause": "free_in_heap", "bytes": 200 * MIB, "count": None, "advice": "Call malloc_trim(0)."}],
        "timeline": timeline(300 * MIB, 5 * MIB),
        **members,
    }


def failure(requested=MIB, largest="leaks", **members):
    asked = {"device": "cpu", "requested_bytes": requested, "failures": 1, "step": 32, "site": place(52, "y = f(x)")}
    return {**asked, "held": peak(largest), **members}


def process(number=0, **members):
    return {
        "id": f"p{number}",
        "pid": 1000 + number,
        "parent_pid": 1,
        "parent": None,
        "host": "node1",
        "command": ["/usr/bin/python3", "train.py"],
        "rank": None,
        "ended": "exit",
        "exit_code": 0,
        "seconds": 7.5,
        "steps": 40,
        "step_source": "inferred",
        "loop": place(71, "for batch in loader:"),
        "verdict": "grows",
        "untracked_bytes_per_step": 0,
        "complete": True,
        "warnings": [],
        "live_at_end": [{"file": "pool.c", "line": 9, "function": "grow_pool", "blocks": 3, "bytes": MIB}],
        "devices": [device()],
        "autograd": {"tensors": 900, "nodes": 480, "saved": 300, "released": 0, "hooks": 40, "backward_passes": 40},
        "snapshots": [
            {"step": 8, "seconds": 3, "reason": "loop", "label": None},
            {"step": 32, "seconds": 6, "reason": "label", "label": "after validation"},
        ],
        "out_of_memory": None,
        "breakdown": None,
        **members,
    }


def report(**members):
    return {
        "schema_version": 1,
        "leaktrace_version": "0.1.0",
        "warnings": [],
        "processes": [process()],
        "leaks": [finding(), cycle()],
        "minor": [],
        "pinned": [],
        **members,
    }
