"""A real DNS server on loopback, over UDP and TCP on one port.

with DnsServer("www.example.test. A 192.0.2.1") as server:
    ...  # ask server.address, then look at server.queries
"""

import contextlib
import socket
import socketserver
import threading

import dns.message
import dns.rcode
import dns.rdatatype
import dns.zonefile

from tests.servers.tcp import TcpServer


class DnsServer:
    """Answers from the lines of a zone file. Set `reply` to a function from a query to a list of packets."""

    def __init__(self, zone="", *, host="127.0.0.1", port=0):
        self.records = dns.zonefile.read_rrsets(zone, default_ttl=60, rdclass=None)
        self.queries = []  # each with "udp" or "tcp"
        self.reply = self.reply_over_udp
        self.tcp, self._udp = _bind_both(self._talk, host, port)
        self._udp.finish_request = self._on_packet
        self.port = self.tcp.port
        self.address = f"[{host}]:{self.port}" if ":" in host else f"{host}:{self.port}"

    def answer(self, query):
        response, question = dns.message.make_response(query), query.question[0]
        name = question.name
        while True:
            here = [each for each in self.records if each.name == name]
            wanted = [each for each in here if each.rdtype in (question.rdtype, dns.rdatatype.CNAME)]
            if not here:
                response.set_rcode(dns.rcode.NXDOMAIN)
            if not wanted or wanted[0] in response.answer:
                return response
            response.answer += wanted
            if wanted[0].rdtype == question.rdtype:
                return response
            name = wanted[0][0].target

    def reply_over_udp(self, query):
        return [self.answer(query).to_wire(max_size=query.payload or 512, prefer_truncation=True)]

    def _on_packet(self, request, client):
        packet, udp = request
        query = dns.message.from_wire(packet)
        self.queries.append((query, "udp"))
        for reply in self.reply(query):
            with contextlib.suppress(OSError):  # the test has ended
                udp.sendto(reply, client)

    def _talk(self, connection):
        with connection.makefile("rb") as reader:
            query = dns.message.from_wire(reader.read(int.from_bytes(reader.read(2))))
        self.queries.append((query, "tcp"))
        connection.sendall(self.answer(query).to_wire(max_size=65_535, prepend_length=True))

    def __enter__(self):
        self.tcp.__enter__()
        threading.Thread(target=self._udp.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.tcp.__exit__()
        self._udp.shutdown()
        self._udp.server_close()


def _bind_both(talk, host, port):
    class UdpServer(socketserver.ThreadingUDPServer):
        address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        daemon_threads = True

    while True:
        tcp = TcpServer(talk, host=host, port=port)
        try:
            return tcp, UdpServer((host, tcp.port), None)
        except OSError:  # the port is free for TCP only
            tcp.server_close()
            if port:
                raise
