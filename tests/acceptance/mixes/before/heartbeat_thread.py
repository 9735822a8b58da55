import threading
import time


def _beat():
    while True:
        status = {"t": time.time(), "ok": True}
        time.sleep(0.05)


threading.Thread(target=_beat, daemon=True).start()
