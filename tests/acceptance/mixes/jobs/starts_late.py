# holder: dumps
# held_by: python
# repeats: steps / 4
import __main__


class Job:
    def __init__(self):
        self.dumps, self.number = [], 0

    def step(self):
        self.number += 1
        state = bytearray(100_000)
        if self.number > __main__.STEPS * 3 // 4:
            self.dumps.append(state)  # fix: self.dump_size = len(state)
