import random

shuffled = random.Random(0).sample(range(1_000_000), 20_000)
ranking = sorted(shuffled, key=lambda number: str(number)[::-1])
