"""Clients that offer to switch to HTTP/2 get an ordinary answer in HTTP/1.1."""

import json
import re
import socket
import subprocess
import time

import pytest

from tests.proxies import program
from tests.servers import PENGUINS

TABLE = b"a,b\n1,2\n3,4\n"
JAVA_CLIENT = """
import java.net.URI;
import java.net.http.*;
import java.nio.file.Path;

class Upload {
    public static void main(String[] arguments) throws Exception {
        var client = HttpClient.newHttpClient();
        var file = HttpRequest.BodyPublishers.ofFile(Path.of(arguments[1]));
        for (var body : java.util.List.of(file, HttpRequest.BodyPublishers.fromPublisher(file))) {
            var request = HttpRequest.newBuilder(URI.create(arguments[0])).POST(body).build();
            System.out.println(client.send(request, HttpResponse.BodyHandlers.ofString()).body());
        }
    }
}
"""


def offer(request_line, headers=b"", connection=b"Upgrade"):
    return b"%s HTTP/1.1\r\nHost: localhost\r\nConnection: %s\r\nUpgrade: h2c\r\n%s\r\n" % (
        request_line,
        connection,
        headers,
    )


def exchange(server, packets):
    with socket.create_connection(("127.0.0.1", server.settings["port"]), timeout=60) as connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for packet in packets:
            connection.sendall(packet)
            time.sleep(0.002)
        with connection.makefile("rb") as replies:
            return replies.read()


@pytest.mark.parametrize("header", ["Accept: */*", "Transfer-Encoding: chunked", "Expect: 100-continue"])
def test_curl_uploads_with_http2(server, header):
    command = [program("curl"), "--http2", "--noproxy", "*", "-sv", "-H", header, "-F", f"file=@{PENGUINS}"]
    done = subprocess.run([*command, f"{server.url}/datasets"], capture_output=True, text=True, check=True)
    assert "> Upgrade: h2c" in done.stderr
    assert json.loads(done.stdout)["n_rows"] == 344


@pytest.mark.long
def test_javas_default_client_uploads_with_a_length_and_in_chunks(server, tmp_path):
    (tmp_path / "Upload.java").write_text(JAVA_CLIENT)
    command = [program("java"), tmp_path / "Upload.java", f"{server.url}/datasets", PENGUINS]
    replies = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    assert [json.loads(reply)["n_rows"] for reply in replies] == [344, 344]


@pytest.mark.parametrize("packet_bytes", [7, 10_000])
def test_offers_in_a_row_are_each_answered_however_the_packets_fall(server, packet_bytes):
    length = b"Content-Length: %d\r\n" % len(TABLE)
    stream = b"".join(
        [
            offer(b"POST /datasets", length) + TABLE,
            offer(b"GET /health/live"),
            offer(b"POST /datasets", length, connection=b"Upgrade, close") + TABLE,
        ]
    )
    replies = exchange(server, (stream[at : at + packet_bytes] for at in range(0, len(stream), packet_bytes)))
    assert re.findall(rb"HTTP/1.1 (\d+)", replies) == [b"201", b"200", b"201"]
    assert replies.count(b'"n_rows":2') == 2


def test_a_request_for_a_tunnel_is_refused(server):
    request = b"CONNECT 127.0.0.1:%d HTTP/1.1\r\nHost: localhost\r\n\r\n" % server.settings["port"]
    assert exchange(server, [request]).startswith(b"HTTP/1.1 400")
