import cProfile


def main_loop():
    job = Job()
    n = 0
    while (n := n + 1) <= STEPS:
        job.step()


cProfile.Profile().runcall(main_loop)
