import http.client
import http.server
import threading

job = Job()


class H(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        job.step()
        self.send_response(204)
        self.end_headers()

    def log_message(self, *a):
        pass


srv = http.server.HTTPServer(("127.0.0.1", 0), H)
threading.Thread(target=srv.serve_forever, args=(0.01,), daemon=True).start()
for _n in range(STEPS):
    c = http.client.HTTPConnection(*srv.server_address)
    c.request("GET", "/")
    c.getresponse().read()
    c.close()
srv.shutdown()
