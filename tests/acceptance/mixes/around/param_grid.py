import itertools


def sweep():
    job, rows = Job(), []
    for a in ("fast", "slow"):
        for b, c in itertools.product(range(2), range(STEPS // 4)):
            job.step()
            rows.append({"a": a, "b": b, "c": c})
        print(a, len(rows))
    return rows


grid_rows = sweep()
