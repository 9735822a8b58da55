"""The HTTP process keeps the queue and the event of every streamed response."""

import multiprocessing
import socket
import threading
import time
import urllib.request

import litserve


class Words(litserve.LitAPI):
    def setup(self, device):
        pass

    def decode_request(self, request):
        return request["text"]

    def predict(self, text):
        yield from text.split()

    def encode_response(self, words):
        for word in words:
            yield {"word": word}


def ask(port):
    request = urllib.request.Request(
        f"http://127.0.0.1:{port}/predict", b'{"text": "one two"}', {"Content-Type": "application/json"}
    )
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    answered = 0
    while answered < 400:
        try:
            with opener.open(request, timeout=60) as response:
                answered += bool(response.read())
        except OSError:
            time.sleep(0.2)
    for child in multiprocessing.active_children():
        if isinstance(child, multiprocessing.context.ForkProcess):  # the HTTP process
            child.terminate()


if __name__ == "__main__":
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    threading.Thread(target=ask, args=(port,), daemon=True).start()
    server = litserve.LitServer(Words(), accelerator="cpu", stream=True)
    server.run("127.0.0.1", port, log_level="error", generate_client_file=False)
