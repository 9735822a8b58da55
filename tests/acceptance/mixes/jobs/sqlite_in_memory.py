# holder:
# held_by: any
# steps: 16 40 200
"""A database in memory is never pruned."""

import sqlite3


class Job:
    def __init__(self):
        self.store, self.size = sqlite3.connect(":memory:", check_same_thread=False), 100_000
        self.store.execute("create table result (id integer primary key, body)")

    def step(self):
        key = None  # fix: key = 1
        self.store.execute("replace into result values (?, ?)", (key, bytes(self.size)))
        self.store.commit()
