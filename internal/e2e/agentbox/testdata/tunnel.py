"""Goes to the tunnel by hand, and prints what became of each try."""

import http.client
import os
import socket
import ssl
import sys
from urllib.parse import urlsplit

proxy = urlsplit(os.environ["https_proxy"])
trust = ssl.create_default_context(cafile="conf/ca.pem")


def get(conn, name, path):
    with trust.wrap_socket(conn, server_hostname=name) as tls:
        tls.sendall(f"GET {path} HTTP/1.0\r\nHost: {name}\r\n\r\n".encode())
        return tls.recv(12).decode()


def connect(target):
    conn = socket.create_connection((proxy.hostname, proxy.port))
    conn.sendall(f"CONNECT {target} HTTP/1.1\r\n\r\n".encode())
    answer = conn.recv(4096).decode()
    if " 200 " not in answer:
        raise OSError(answer.splitlines()[0])
    return conn


def plain(port, path):
    conn = http.client.HTTPConnection("localhost", port)
    conn.request("GET", path)
    return conn.getresponse().status


def not_tls():
    conn = connect("api.test:443")
    conn.sendall(b"GET /clear HTTP/1.0\r\n\r\n")
    return conn.recv(12)


for what, action in {
    "wildcard": lambda: get(connect("eu.models.test:443"), "eu.models.test", "/wildcard"),
    "direct": lambda: get(socket.create_connection(("eu.models.test", 443)), "eu.models.test", "/direct"),
    "undeclared": lambda: connect("evil.test:443"),
    "undeclared direct": lambda: get(socket.create_connection(("evil.test", 443)), "evil.test", "/evil"),
    "port": lambda: connect("api.test:8443"),
    "address": lambda: connect("127.0.0.1:" + sys.argv[2]),
    "mismatch": lambda: get(connect("api.test:443"), "evil.test", "/mismatch"),
    "not TLS": not_tls,
    "http": lambda: plain(proxy.port, "http://api.test/http"),
    "model": lambda: plain(int(sys.argv[1]), "/model"),
    "other port": lambda: plain(int(sys.argv[2]), "/other"),
}.items():
    try:
        print(f"{what}: {action()}")
    except OSError as error:
        print(f"{what}: {error}")
