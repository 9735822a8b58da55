job, remaining = Job(), STEPS
while True:
    job.step()
    remaining -= 1
    if not remaining:
        break
