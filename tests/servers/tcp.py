"""A real TCP server on loopback, with TLS if asked.

with TcpServer(lambda connection: connection.sendall(b"220 ready")) as server:
    ...  # connect to server.host and server.port
"""

import contextlib
import socket
import socketserver
import ssl
import threading

import trustme


class TcpServer(socketserver.ThreadingTCPServer):
    """`talk` is given each connection, which is closed when it returns."""

    allow_reuse_address = True
    daemon_threads = True

    def __init__(self, talk=lambda connection: None, *, host="127.0.0.1", port=0, tls_context=None):
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        super().__init__((host, port), None)
        self.talk, self.tls_context = talk, tls_context
        self.host, self.port = self.server_address[:2]
        self.closing = threading.Event()  # a `talk` that stalls should wait on this

    def finish_request(self, request, client_address):
        with contextlib.suppress(OSError):  # clients hang up and refuse certificates on purpose
            if self.tls_context:
                request = self.tls_context.wrap_socket(request, server_side=True)
            with request:
                self.talk(request)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


def server_context(ca_file, name="127.0.0.1", **certificate):
    """Issues a certificate for the name, and writes its authority to `ca_file`."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(ca_file)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(name, **certificate).configure_cert(context)
    return context


def has_ipv6():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        return False
    return True
