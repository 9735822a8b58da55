# holder: by_user
# held_by: python
import collections
import itertools


class Job:
    def __init__(self):
        self.by_user, self.users = collections.defaultdict(list), itertools.cycle(["ann", "bo", "cy"])

    def step(self):
        user, upload = next(self.users), bytearray(100_000)
        self.by_user[user].append(upload)  # fix: self.by_user[user] = [upload]
