import itertools


def run_until_interrupted():
    job = Job()
    try:
        for number in itertools.count(1):
            job.step()
            if number == STEPS:
                raise KeyboardInterrupt
    except KeyboardInterrupt:
        print("interrupted")
    finally:
        del job


run_until_interrupted()
