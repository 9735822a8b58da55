import time


def bench(fn, n):
    took = []
    for _ in range(n):
        t0 = time.perf_counter()
        fn()
        took.append(time.perf_counter() - t0)
    return min(took)


job = Job()
cold = bench(job.step, STEPS // 4)
print("warm", cold)
print("hot", bench(job.step, STEPS - STEPS // 4))
