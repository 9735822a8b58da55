"""Fails to connect a few times, and remembers why."""


def connect_to_broker(attempt):
    handshake = bytearray(60_000)
    if attempt < 6:
        raise ConnectionError(f"refused after {len(handshake)} bytes")
    return handshake


connection_errors = []
for connection_attempt in range(10):
    try:
        broker = connect_to_broker(connection_attempt)
        break
    except ConnectionError as refusal:
        connection_errors.append(refusal)
