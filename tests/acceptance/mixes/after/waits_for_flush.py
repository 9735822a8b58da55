import threading
import time

_flushed = threading.Event()
threading.Timer(0.08, _flushed.set).start()
while not _flushed.wait(0.005):
    print(f"waiting for flush at {time.strftime('%X')}", end="\r")
