import hashlib
import os

with open(os.__file__, "rb") as _f:
    print(hashlib.file_digest(_f, "sha256").hexdigest())
