job = Job()
for lineno, line in enumerate(["result = job.step()"] * STEPS):
    exec(compile(line, f"<macro {lineno}>", "exec"), {"job": job})
