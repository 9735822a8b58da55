"""Records the run in a database, with one statement."""

import sqlite3

run_database = sqlite3.connect(":memory:")
run_database.execute("create table run (step, note)")
run_database.executemany("insert into run values (?, ?)", [(n, "done") for n in range(500)])
run_database.close()
