import multiprocessing
import zlib


def work_in_child():
    job = Job()
    for _ in range(STEPS):
        job.step()


# Processes are judged apart, so the parent needs work of its own for its earlier piles to have stopped.
for _ in range(20):
    packed = zlib.compress(bytes(100_000))
child = multiprocessing.get_context("fork").Process(target=work_in_child)
child.start()
child.join()
assert child.exitcode == 0
