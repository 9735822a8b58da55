import atexit

atexit.register(lambda: print(f"finished {STEPS} steps"))
