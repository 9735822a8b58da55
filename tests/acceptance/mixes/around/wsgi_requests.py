"""A WSGI application is called once for each request."""

import io
import wsgiref.handlers
import wsgiref.util

job = Job()


def application(environ, start_response):
    job.step()
    start_response("200 OK", [("Content-Type", "text/plain")])
    return [environ["PATH_INFO"].encode()]


for visitor in range(STEPS):
    request_environ = {"PATH_INFO": f"/item/{visitor}"}
    wsgiref.util.setup_testing_defaults(request_environ)
    wsgiref.handlers.SimpleHandler(io.BytesIO(), io.BytesIO(), io.StringIO(), request_environ).run(application)
