"""Browsers send every cookie of localhost to every port, and a target can be of any length."""

import contextlib
import http.client
import socket

import pytest


def status(daemon, target, header, body=""):
    """Sends the head and the body in one write."""
    head = f"{'POST' if body else 'GET'} {target} HTTP/1.1\r\nHost: localhost\r\n{header}"
    with socket.create_connection(("127.0.0.1", daemon.port), 30) as peer:
        with contextlib.suppress(ConnectionError):
            peer.sendall(f"{head}\r\n\r\n{body}".encode())
        with http.client.HTTPResponse(peer) as response:
            response.begin()
            return response.status


@pytest.mark.parametrize("count", [1, 2, 20, 180])
def test_eight_kilobytes_of_cookies_are_served(honed, count):
    cookies = "; ".join(f"c{index}=".ljust(8400 // count, "x") for index in range(count))
    assert honed.request("GET", "/", Cookie=cookies).status == 200
    body = '{"op": "none"}'.ljust(100_000)
    header = f"Cookie: {cookies}\r\nContent-Length: {len(body)}"
    assert status(honed, "/bench", header, body) == 400


@pytest.mark.parametrize(
    ("target", "header", "statuses"),
    [
        ("/{}", "Accept: */*", {404, 414, 431}),
        ("/best?op={}", "Accept: */*", {400, 414, 431}),
        ("/healthz", "Referer: {}", {200, 431}),
    ],
)
def test_a_head_of_any_length_gets_an_answer(honed, target, header, statuses):
    fillers = ("x" * length for length in [*range(7000, 68_000, 193), 1 << 20])
    assert {status(honed, target.format(x), header.format(x)) for x in fillers} == statuses


def test_too_many_cookies_get_an_answer(honed):
    lines = ("Cookie: " + "a=b; " * count for count in range(400, 600))
    assert {status(honed, "/healthz", line) for line in lines} == {200, 431}
