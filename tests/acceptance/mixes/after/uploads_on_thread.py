"""Hashes its result on a thread, and waits for that."""

import hashlib
import threading

uploader = threading.Thread(target=lambda: hashlib.sha256(bytes(2_000_000)).hexdigest())
uploader.start()
uploader.join()
