"""Each step is tried again if a flaky check fails first."""

job = Job()
for request_number in range(STEPS):
    for try_number in range(3):
        try:
            if request_number % 3 == 0 and try_number == 0:
                raise TimeoutError(f"request {request_number}")
            job.step()
            break
        except TimeoutError as timeout:
            last_timeout = str(timeout)
