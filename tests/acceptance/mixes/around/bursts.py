import random


def serve():
    job, rng, left = Job(), random.Random(1), STEPS
    while left:
        burst = min(left, rng.choice([1, 1, 2, 9]))
        left -= burst
        for _ in range(burst):
            job.step()
        for shard in range(rng.choice([0, 3, 6])):
            stats = sorted(str(x) for x in range(200))


serve()
