"""Requests written by hand, for clients that are too many or too ill-behaved for an HTTP library."""

import json
import socket
from http.client import HTTPResponse


def begin(server, method, path, *, length=None, body=b"", headers=()):
    """Send a request's head and `body`, which may be only the start of the `length` that it announces."""
    connection = socket.create_connection(("127.0.0.1", server.settings["port"]), timeout=120)
    lines = [f"{method} {path} HTTP/1.1", "Host: localhost", *headers]
    lines.append(f"Content-Length: {len(body) if length is None else length}")
    connection.sendall("\r\n".join([*lines, "", ""]).encode() + body)
    return connection


def read_reply(connection):
    """The status and body of the reply. The connection is then closed."""
    with connection, HTTPResponse(connection) as reply:
        reply.begin()
        return reply.status, reply.read()


def read_json(connection):
    status, body = read_reply(connection)
    return status, json.loads(body)
