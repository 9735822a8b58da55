import ctypes
import gc
import linecache
import re

re.purge()
linecache.clearcache()
for _gen in range(3):
    gc.collect(_gen)
ctypes.CDLL("libc.so.6").malloc_trim(0)
