def visit(job, lo, hi):
    if hi - lo == 1:
        job.step()
        return 1
    mid = (lo + hi) // 2
    return visit(job, lo, mid) + visit(job, mid, hi)


job = Job()
leaves = visit(job, 0, STEPS)
