import base64
import hashlib
import hmac
import secrets

_key = hashlib.scrypt(b"test", salt=secrets.token_bytes(16), n=4096, r=8, p=1)
print(base64.b64encode(hmac.digest(_key, b"receipt", "sha256")))
