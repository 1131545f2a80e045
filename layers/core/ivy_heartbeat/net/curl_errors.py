"""Rewords libcurl's errors, whose own text may repeat the URL or what the server sent."""

import errno
import os
import re

import pycurl

from ivy_heartbeat.model.errors import raise_if_out_of_resources, require_free_descriptor
from ivy_heartbeat.net import errors
from ivy_heartbeat.net.errors import FetchError
from ivy_heartbeat.net.hop import Hop

_E_PROXY = 97  # a SOCKS handshake failed; pycurl has no name for it
# What a proxy answers when it works, but cannot reach the site.
_GATEWAY_STATUSES = range(500, 600)
_SOCKS_SITE_FAULT = re.compile(r"SOCKS5 connection to .*\([13456]\)")
_VERIFY_REASON = re.compile(r"(?:certificate problem|verify result): ([\w ,'-]+?)(?: \(\d+\))?$")
_OPENSSL_REASON = re.compile(r"SSL routines::([\w /-]+)")
_CLOSED = (pycurl.E_GOT_NOTHING, pycurl.E_PARTIAL_FILE, pycurl.E_SEND_ERROR, pycurl.E_RECV_ERROR)


def explain(handle: pycurl.Curl, code: int, text: str, hop: Hop) -> FetchError:
    """Says why the hop failed. Raises `OutOfResources` instead if the fault lies with this process."""
    _raise_if_short(handle, code, text)
    if code == pycurl.E_SSL_CACERT_BADFILE:
        file = hop.request.ca_file or "the system's file of authorities"
        return FetchError("request", f"{file} holds a damaged certificate. Give ca_file a sound PEM file")
    if code == pycurl.E_SSL_CERTPROBLEM or text.startswith("unable to set private key"):
        return FetchError(
            "request",
            "cannot use the client certificate. Check that client_key belongs to client_cert, "
            "and has no password",
        )
    return (hop.proxy and _proxy_failure(handle, code, text, hop)) or _server_failure(
        handle, code, text, hop.url.authority
    )


def reached_peer(handle: pycurl.Curl) -> bool:
    """True once there is a connection to the proxy or, without one, to the site."""
    return bool(handle.getinfo(pycurl.NUM_CONNECTS) or handle.getinfo(pycurl.REQUEST_SIZE))


def _raise_if_short(handle: pycurl.Curl, code: int, text: str) -> None:
    if code == pycurl.E_OUT_OF_MEMORY:
        raise_if_out_of_resources(MemoryError())
    for number in (errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.ENOBUFS):
        if handle.getinfo(pycurl.OS_ERRNO) == number or text.endswith(os.strerror(number)):
            raise_if_out_of_resources(OSError(number, text))
    if code in (pycurl.E_SSL_CACERT_BADFILE, pycurl.E_SSL_CERTPROBLEM, pycurl.E_PEER_FAILED_VERIFICATION):
        require_free_descriptor()  # a file that could not be opened looks like a bad one


def _proxy_failure(handle: pycurl.Curl, code: int, text: str, hop: Hop) -> FetchError | None:
    """Gives None if the proxy did its part, so that the failure is the site's."""
    proxy, site = hop.peer.authority, hop.url.authority
    status = handle.getinfo(pycurl.HTTP_CONNECTCODE)
    if status in _GATEWAY_STATUSES or (code == _E_PROXY and _SOCKS_SITE_FAULT.search(text)):
        return errors.about(site, "unreachable", f"the proxy cannot reach {site}")
    if status == 407:
        return errors.proxy_wants_login(proxy)
    if status >= 300:
        return FetchError("proxy", f"the proxy {proxy} answered HTTP {status} when asked for {site}")
    if code == _E_PROXY:
        return FetchError("proxy", f"the proxy {proxy} did not accept the request. Check its kind and login")
    no_tunnel = hop.uses_tls and hop.peer.scheme.startswith("http") and not status
    nothing_sent = hop.peer.scheme == "https" and not handle.getinfo(pycurl.REQUEST_SIZE)
    if code == pycurl.E_COULDNT_CONNECT or no_tunnel or nothing_sent:
        return errors.of_proxy(_server_failure(handle, code, text, proxy))
    return None


def _server_failure(handle: pycurl.Curl, code: int, text: str, server: str) -> FetchError:
    tls_reason = _OPENSSL_REASON.search(text)
    if code == pycurl.E_PEER_FAILED_VERIFICATION:
        return errors.bad_certificate(server, _certificate_reason(text))
    if code == pycurl.E_SSL_CONNECT_ERROR or (tls_reason and "alert" in tls_reason[1]):
        return errors.tls_failed(server, tls_reason[1] if tls_reason else "closed")
    if code == pycurl.E_COULDNT_CONNECT:
        return errors.cannot_connect(server, handle.getinfo(pycurl.OS_ERRNO))
    if code in _CLOSED and "chunk" not in text:
        return errors.closed_early(server)
    return errors.about(
        server, "broken", f"{server} did not answer in valid HTTP, or its headers are too long"
    )


def _certificate_reason(text: str) -> str:
    if reason := _VERIFY_REASON.search(text):
        return reason[1]
    return "host name mismatch" if "match" in text else "it cannot be verified"
