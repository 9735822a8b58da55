job = Job()


def quarter_hour():
    job.step()
    job.step()
    note = f"half {STEPS}"
    job.step()
    job.step()
    return note


for hour in range(STEPS // 4):
    quarter_hour()
