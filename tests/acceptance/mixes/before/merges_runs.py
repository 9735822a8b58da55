import heapq
import random

_runs = []
for _r in range(9):
    _runs.append(sorted(random.random() for _ in range(3000)))
while len(_runs) > 1:
    _runs.append(list(heapq.merge(_runs.pop(0), _runs.pop(0))))
thresholds = _runs[0]
