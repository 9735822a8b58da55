import sqlite3

meta_db = sqlite3.connect(":memory:")
for _v in range(14):
    with meta_db:
        meta_db.execute(f"create table t{_v}(id integer primary key, v text)")
        meta_db.executemany(f"insert into t{_v}(v) values (?)", ((str(i) * 20,) for i in range(300)))
