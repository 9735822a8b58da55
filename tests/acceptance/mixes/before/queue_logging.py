import logging
import logging.handlers
import os
import queue

_q = queue.SimpleQueue()
_listener = logging.handlers.QueueListener(_q, logging.FileHandler(os.devnull))
_listener.start()
boot_log = logging.getLogger("boot")
boot_log.addHandler(logging.handlers.QueueHandler(_q))
for _k in sorted(os.environ)[:30]:
    boot_log.warning("env %s is set", _k)
