"""A client of `foveal-ray serve`."""

import contextlib
import json
import urllib.parse
from http.client import HTTPConnection, IncompleteRead
from pathlib import Path

from cameras import HOST, free_port
from scaling import PATIENCE


class Client:
    def __init__(self):
        self.port = free_port()

    def connect(self):
        return HTTPConnection(HOST, self.port, timeout=PATIENCE)

    def ask(self, method, path, body=None, **headers):
        with contextlib.closing(self.connect()) as connection:
            connection.request(method, path, body, headers)
            return self.answer(connection)

    def answer(self, connection):
        response = connection.getresponse()
        response.text = response.read()
        return response

    def post(self, path):
        return self.ask("POST", f"/?name={urllib.parse.quote(str(path))}", Path(path).read_bytes())

    def ready(self):
        """The answer of /ready, unless nothing listens. On a busy machine Serve kills a proxy that is slow to start."""
        with contextlib.suppress(ConnectionError, IncompleteRead):
            return self.ask("GET", "/ready")

    def figure(self, name):
        response = self.ready()
        return response and response.status == 200 and json.loads(response.text)[name]

    def begin_upload(self, body):
        """Sends all but the last byte."""
        connection = self.connect()
        connection.request("POST", "/", body[:-1], {"Content-Length": len(body)})
        return connection
