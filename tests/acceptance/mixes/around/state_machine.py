def drive():
    job, state, left = Job(), "idle", STEPS
    while state != "done":
        match state:
            case "idle":
                state = "work" if left else "done"
            case "work":
                job.step()
                state = "ack"
            case "ack":
                left -= 1
                note = f"{left} left"
                state = "idle"


drive()
