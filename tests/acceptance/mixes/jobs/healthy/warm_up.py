import __main__


class Job:
    def __init__(self):
        self.plans, self.number = {}, 0

    def step(self):
        shape = self.number % (__main__.STEPS // 4)
        self.number += 1
        if shape not in self.plans:
            self.plans[shape] = bytearray(200_000)
        self.size = len(bytes(self.plans[shape]))
