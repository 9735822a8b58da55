job = Job()
outcomes = [job.step() is None for _ in range(STEPS)]
