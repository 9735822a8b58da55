import ctypes

libc = ctypes.CDLL(None)
libc.malloc.restype = ctypes.c_void_p


class Job:
    def __init__(self):
        self.blocks = []

    def step(self):
        self.blocks.append(ctypes.c_void_p(libc.malloc(100_000)))
        ctypes.memset(self.blocks[-1], 1, 100_000)
        if len(self.blocks) > 4:
            libc.free(self.blocks.pop(0))
