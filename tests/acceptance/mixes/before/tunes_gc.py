import gc

gc.set_threshold(50_000, 20, 20)
gc_pauses = [0]
gc.callbacks.append(lambda phase, info: gc_pauses.__setitem__(0, gc_pauses[0] + 1))
