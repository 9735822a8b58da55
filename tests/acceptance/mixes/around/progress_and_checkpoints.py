import io
import pickle
import sys
import time


def run_all():
    job, times = Job(), []
    job.step()  # warm up
    for i in range(1, STEPS):
        t0 = time.perf_counter()
        job.step()
        times.append(time.perf_counter() - t0)
        sys.stderr.write(f"\r{i}/{STEPS} [{'#' * (20 * i // STEPS):20}]")
        if i % 5 == 0:
            ckpt = io.BytesIO()
            pickle.dump({"i": i, "t": times, "w": bytes(300_000)}, ckpt)


run_all()
