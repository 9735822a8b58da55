def run_batch(job):
    job.step()


def run_epoch(job, batches):
    for _ in range(batches):
        run_batch(job)


def fit(job):
    for share in (1, 2, 1):
        run_epoch(job, share * STEPS // 4)
        print("epoch done")


fit(Job())
