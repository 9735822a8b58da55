# steps: 40 200
"""A table in memory keeps only its newest rows."""

import sqlite3


class Job:
    def __init__(self):
        self.store, self.size = sqlite3.connect(":memory:", check_same_thread=False), 100_000
        self.store.execute("create table event (id integer primary key, body)")

    def step(self):
        with self.store:
            newest = self.store.execute("insert into event values (null, ?)", (bytes(self.size),)).lastrowid
            self.store.execute("delete from event where id <= ?", (newest - 5,))
