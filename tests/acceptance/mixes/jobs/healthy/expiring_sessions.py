# steps: 40 200 1000
import random


class Job:
    def __init__(self):
        self.sessions, self.chance, self.now = [], random.Random(11), 0

    def step(self):
        self.now += 1
        self.sessions = [(until, state) for until, state in self.sessions if until > self.now]
        self.sessions.append((self.now + self.chance.randint(2, 9), bytearray(150_000)))
