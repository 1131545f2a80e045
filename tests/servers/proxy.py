"""A real HTTP or SOCKS5 proxy on loopback. It reaches every host name at 127.0.0.1.

with Proxy(login="ada:s3cret") as proxy:
    ...  # use proxy.url(), then look at proxy.asked
"""

import contextlib
import select
import socket
import socketserver
import threading
from base64 import b64encode
from urllib.parse import urlsplit


class Proxy:
    def __init__(self, scheme="http", login=None, tls_context=None):
        self.scheme, self.login, self.tls_context = scheme, login, tls_context
        self.asked = []  # "host:port" for each request that was let through
        self.heads = []  # what an HTTP proxy could read of each request
        self._server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Handler)
        self._server.daemon_threads, self._server.owner = True, self
        self.port = self._server.server_address[1]

    def url(self, login=None):
        login = login or self.login
        return f"{self.scheme}://{login + '@' if login else ''}127.0.0.1:{self.port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


class _Handler(socketserver.BaseRequestHandler):
    def handle(self):
        self.owner = self.server.owner
        with contextlib.suppress(OSError):
            if self.owner.tls_context:
                self.request = self.owner.tls_context.wrap_socket(self.request, server_side=True)
            with self.request:
                self._socks() if self.owner.scheme.startswith("socks") else self._http()

    def _http(self):
        head = b""
        while not head.endswith(b"\r\n\r\n") and (byte := self.request.recv(1)):
            head += byte
        if not head:
            return
        self.owner.heads.append(head)
        if self.owner.login and b64encode(self.owner.login.encode()) not in head:
            self.request.sendall(
                b"HTTP/1.1 407 Login\r\nProxy-Authenticate: Basic\r\nContent-Length: 0\r\n\r\n"
            )
            return
        method, target, rest = head.split(b" ", 2)
        failed = b"HTTP/1.1 502 Bad Gateway\r\nContent-Length: 0\r\n\r\n"
        if method == b"CONNECT":
            url = urlsplit(f"//{target.decode()}")
            self._relay(url.hostname, url.port, failed, to_client=b"HTTP/1.1 200 Connected\r\n\r\n")
        else:
            url = urlsplit(target.decode())
            lines = [line for line in rest.split(b"\r\n") if not line.startswith(b"Proxy-")]
            path = url._replace(scheme="", netloc="").geturl().encode()
            self._relay(
                url.hostname, url.port, failed, to_site=b" ".join([method, path, b"\r\n".join(lines)])
            )

    def _socks(self):
        def counted():
            return self.request.recv(self.request.recv(1)[0])

        self.request.recv(1), counted()
        self.request.sendall(b"\5\2" if self.owner.login else b"\5\0")
        if self.owner.login:
            self.request.recv(1)
            accepted = (counted() + b":" + counted()).decode() == self.owner.login
            self.request.sendall(b"\1\0" if accepted else b"\1\1")
            if not accepted:
                return
        is_name = self.request.recv(4)[3] == 3
        host = counted().decode() if is_name else socket.inet_ntoa(self.request.recv(4))
        port = int.from_bytes(self.request.recv(2))
        self._relay(host, port, b"\5\5\0\1" + bytes(6), to_client=b"\5\0\0\1" + bytes(6))

    def _relay(self, host, port, failed, to_client=b"", to_site=b""):
        self.owner.asked.append(f"{host}:{port}")
        try:
            site = socket.create_connection(("127.0.0.1", port))
        except OSError:
            self.request.sendall(failed)
            return
        with site:
            self.request.sendall(to_client)
            site.sendall(to_site)
            other = {site: self.request, self.request: site}
            while True:
                source = select.select(list(other), [], [])[0][0]
                if not (data := source.recv(65_536)):
                    return
                other[source].sendall(data)
