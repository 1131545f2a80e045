"""Answers every request after a delay. Arguments: the port, the seconds, and for TLS a PEM file."""

import asyncio
import ssl
import sys

REPLY = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\nConnection: close\r\n\r\nok"


class Answer(asyncio.Protocol):
    def __init__(self, seconds):
        self.seconds, self.request = seconds, b""

    def connection_made(self, transport):
        self.transport = transport

    def data_received(self, data):
        self.request += data
        if self.request.endswith(b"\r\n\r\n"):
            asyncio.get_running_loop().call_later(self.seconds, self.reply)

    def reply(self):
        self.transport.write(REPLY)
        self.transport.close()


async def serve(port, seconds, pem=None):
    context = None
    if pem:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(pem)
    server = await asyncio.get_running_loop().create_server(
        lambda: Answer(float(seconds)), "127.0.0.1", int(port), backlog=4096, ssl=context
    )
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(serve(*sys.argv[1:]))
