# holder: outbox
# held_by: python
import queue


class Job:
    def __init__(self):
        self.outbox = queue.Queue()

    def step(self):
        self.outbox.put(bytes(100_000))  # culprit
        self.outbox.task_done()  # fix: self.outbox.get()
