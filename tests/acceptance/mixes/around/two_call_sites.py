job = Job()
for _ in range(STEPS // 2):
    job.step()
    job.step()
