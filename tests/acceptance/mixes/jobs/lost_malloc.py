# holder:
# held_by: native
import ctypes

libc = ctypes.CDLL(None)
libc.malloc.restype = ctypes.c_void_p


class Job:
    def step(self):
        block = ctypes.c_void_p(libc.malloc(100_000))  # culprit
        ctypes.memset(block, 1, 100_000)
        del block  # fix: libc.free(block)
