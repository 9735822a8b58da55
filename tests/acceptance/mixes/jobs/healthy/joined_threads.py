# steps: 40 200
"""Each step starts a writer, and all are joined once there are four."""

import threading


class Job:
    def __init__(self):
        self.writers, self.size = [], 100_000

    def step(self):
        self.writers.append(threading.Thread(target=bytes.upper, args=(bytes(self.size),)))
        self.writers[-1].start()
        if len(self.writers) == 4:
            while self.writers:
                self.writers.pop().join()
