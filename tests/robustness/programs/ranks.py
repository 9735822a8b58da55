"""Forks as many ranks as its argument says. All keep their responses, and rank 7 keeps far larger ones."""

import os
import sys

# Many statements, so that each log is as large as a real program's.
set_up = compile("".join(f"table[{line}] = bytearray({line})\n" for line in range(1500)), "set_up.py", "exec")
responses = []

for rank in range(int(sys.argv[1])):
    os.environ["RANK"] = str(rank)
    if os.fork() == 0:
        exec(set_up, {"table": {}})
        for _ in range(30):
            responses.append(bytearray(400_000 if rank == 7 else 100_000))
        sys.exit()
    os.wait()
