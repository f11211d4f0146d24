"""Carrying a request, against a server that says just what it is told to."""

import contextlib
import socket
import threading
import time

import pytest

from opencode_tray.core.opencode import http
from opencode_tray.core.state.model.internals import Endpoint

OK = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\n"
CHUNKED = b"Transfer-Encoding: chunked\r\n\r\n"


@pytest.fixture
def serving():
    """Call it with what to do once the request has come. It returns the endpoint, and a list that gets the request."""
    with socket.create_server(("127.0.0.1", 0)) as listening:

        def serve(respond, last=b"\r\n\r\n"):
            def run():
                with contextlib.suppress(OSError), listening.accept()[0] as connection:
                    while not b"".join(heard).endswith(last):
                        heard.append(connection.recv(4096))
                    respond(connection)

            heard = []
            threading.Thread(target=run, daemon=True).start()
            return Endpoint(f"http://127.0.0.1:{listening.getsockname()[1]}", "pä:ss"), heard

        yield serve


@pytest.mark.parametrize(
    "reply",
    [
        OK + b"Content-Length: 3\r\n\r\n[1]",
        OK + b"\r\n[1]",
        b"HTTP/1.1 100 Continue\r\n\r\n" + OK + CHUNKED + b"1\r\n[\r\n2\r\n1]\r\n0\r\n\r\n",
    ],
    ids=["length", "until closed", "chunked"],
)
def test_a_request_goes_out_quoted_and_its_reply_is_read(serving, reply):
    endpoint, heard = serving(lambda connection: connection.sendall(reply), last=b"}")
    assert http.request(endpoint, "POST", "/a b", {"directory": "/é &x"}, {"text": "é"}) == [1]
    sent = b"".join(heard)
    assert sent.startswith(b"POST /a%20b?directory=%2F%C3%A9+%26x HTTP/1.1\r\n")
    assert b"Basic b3BlbmNvZGU6cMOkOnNz\r\n" in sent and sent.endswith(b'\r\n\r\n{"text": "\\u00e9"}')


@pytest.mark.parametrize(
    "reply",
    [b"", b"SSH-2.0\r\n\r\n", OK + b"Content-Length: 9\r\n\r\n[1]", OK + CHUNKED + b"3\r\n[1]\r\n"],
    ids=["nothing", "not HTTP", "short", "unfinished"],
)
def test_a_broken_reply_is_no_answer(serving, reply):
    with pytest.raises(http.Unreachable):
        http.request(serving(lambda connection: connection.sendall(reply))[0], "GET", "/")


def test_a_refusal_keeps_its_status_challenge_and_reason(serving):
    reply = b'HTTP/1.1 401 No\r\nWWW-Authenticate: Basic realm="x"\r\nContent-Length: 4\r\n\r\nWho?'
    with pytest.raises(http.Refused, match="401: Who") as refusal:
        http.request(serving(lambda connection: connection.sendall(reply))[0], "GET", "/")
    assert refusal.value.challenge == 'Basic realm="x"'


@pytest.mark.parametrize("start", [OK + b"X-Slow: ", OK + b"\r\n"], ids=["head", "body"])
def test_a_reply_that_trickles_in_for_ever_meets_a_deadline(serving, start):
    def trickle(connection):
        connection.sendall(start)
        while connection.send(b" "):
            time.sleep(0.05)

    with pytest.raises(http.Unreachable, match="timed out"):
        http.request(serving(trickle)[0], "GET", "/", timeout=0.5)


def test_a_fault_of_the_streams_reader_is_not_blamed_on_the_server(serving):
    reply = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n:\n"
    with pytest.raises(FileNotFoundError), http.stream(serving(lambda each: each.sendall(reply))[0], "/") as stream:
        assert next(stream.chunks()) == b":\n"
        raise FileNotFoundError
