"""Takes its orders off a list that was loaded first."""

orders = [bytes([n % 256]) * 20_000 for n in range(STEPS)]
job = Job()
while orders:
    order = orders.pop()
    job.step()
