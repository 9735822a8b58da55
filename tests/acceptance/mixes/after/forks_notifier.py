"""Announces the end from a child process."""

import multiprocessing

notifier = multiprocessing.get_context("fork").Process(target=print, args=("finished",))
notifier.start()
notifier.join()
