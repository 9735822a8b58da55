# held_by: any
# steps: 16 40 100
import threading


def watch(started, done):
    scratch = bytearray(100_000)
    started.set()
    done.wait()


class Job:
    def step(self):
        started, done = threading.Event(), threading.Event()
        watcher = threading.Thread(target=watch, args=(started, done), daemon=True)
        watcher.start()
        started.wait()
        del done  # fix: done.set(), watcher.join()
