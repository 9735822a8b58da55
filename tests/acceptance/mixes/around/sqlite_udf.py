import sqlite3

job = Job()
db = sqlite3.connect(":memory:")
db.create_function("process", 1, lambda x: job.step() or x)
db.execute(
    "with recursive n(i) as (select 1 union all select i+1 from n where i < ?) select sum(process(i)) from n", (STEPS,)
).fetchone()
