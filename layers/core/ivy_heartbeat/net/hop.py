"""One request to one URL, as options for libcurl. A transfer makes a further hop for each redirect."""

import base64
import os
import re

import pycurl

from ivy_heartbeat.model.structs import Confidential, replace
from ivy_heartbeat.net.authorities import Authorities, require_pem, trusted_authorities
from ivy_heartbeat.net.errors import FetchError
from ivy_heartbeat.net.messages import Request
from ivy_heartbeat.net.url import Url, parse_proxy

_TOKEN = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_DEFAULT_HEADERS = {
    "accept-encoding": b"Accept-Encoding: gzip",
    "connection": b"Connection: close",
    # A name without a value keeps libcurl from adding that header.
    "content-type": b"Content-Type:",
    "expect": b"Expect:",
}
_MAX_COOKIE_BYTES = 4000  # libcurl drops cookies from a line that grows past 8 KB

Options = dict[int, object]

_ALWAYS: Options = {
    pycurl.PROTOCOLS: pycurl.PROTO_HTTP | pycurl.PROTO_HTTPS,
    pycurl.HTTP_VERSION: pycurl.CURL_HTTP_VERSION_1_1,
    pycurl.NOSIGNAL: 1,
    pycurl.HTTP_CONTENT_DECODING: 0,  # see unpacking.py
    # A kept connection or TLS session would show neither today's DNS nor today's certificate.
    pycurl.FRESH_CONNECT: 1,
    pycurl.FORBID_REUSE: 1,
    pycurl.SSL_SESSIONID_CACHE: 0,
    # Set though empty, so that the variables http_proxy and no_proxy are not read.
    pycurl.PROXY: "",
    pycurl.NOPROXY: "",
}
_UNVERIFIED: Options = {
    pycurl.SSL_VERIFYPEER: 0,
    pycurl.SSL_VERIFYHOST: 0,
    # Old devices are what this is for, and strong ciphers protect little when anyone may be the server.
    pycurl.SSLVERSION: pycurl.SSLVERSION_TLSv1_0,
    pycurl.SSL_CIPHER_LIST: "DEFAULT:@SECLEVEL=0",
}


class Hop(Confidential):
    request: Request
    url: Url
    first_url: Url  # the request's headers, login, body and client certificate are meant for its origin
    proxy: Url | None
    redirects: int = 0  # how many led here
    digest: bool = False  # the server has asked for Digest authentication

    @classmethod
    def first(cls, request: Request) -> "Hop":
        """Raises `FetchError` if the request cannot be sent as it is."""
        url = Url.parse(request.url)
        if not _TOKEN.fullmatch(request.method):
            raise FetchError("request", "the method must be one word, like GET")
        for name, value in request.headers.items():
            if not _TOKEN.fullmatch(name):
                raise FetchError("request", "a header's name must be one word, like X-Api-Key")
            if _CONTROL_CHARACTER.search(value.strip()):
                raise FetchError(
                    "request", f"the header {name} holds a line break or control character. Remove it"
                )
        try:
            proxy = parse_proxy(request.proxy)
        except ValueError as error:
            raise FetchError("request", f"the proxy {error}") from None
        return cls(request, url, url, proxy)

    def redirected(self, status: int, location: str) -> "Hop | None":
        """Gives the hop that follows the redirect, or None if that would take the body to another origin."""
        request, destination = self.request, self.url.redirected_to(location)
        if (status == 303 and request.method != "HEAD") or (status < 303 and request.method == "POST"):
            kept = {name: text for name, text in request.headers.items() if not _describes_body(name)}
            request = replace(request, method="GET", body=None, headers=kept)
        if request.body and not self.first_url.trusts(destination):
            return None
        digest = self.digest and self.url.trusts(destination)
        return replace(self, request=request, url=destination, redirects=self.redirects + 1, digest=digest)

    @property
    def peer(self) -> Url:
        """The machine to connect to."""
        return self.proxy or self.url

    @property
    def uses_tls(self) -> bool:
        return self.url.scheme == "https"

    @property
    def login(self) -> tuple[str, str] | None:
        """The user and password that this hop may send. An Authorization header takes their place."""
        if not self.first_url.trusts(self.url):
            return self.url.login
        if any(name.lower() == "authorization" for name in self.request.headers):
            return None
        return self.request.login or self.url.login or self.first_url.login

    def authorities(self) -> Authorities | None:
        """Gives those that the site's certificate is verified against, or None if it is not verified."""
        return (
            trusted_authorities(self.request.ca_file) if self.uses_tls and self.request.verify_tls else None
        )

    def options(self, authorities: Authorities | None) -> Options:
        """Gives libcurl's options. Raises `FetchError` if a file that they name cannot be used."""
        options = _ALWAYS | {pycurl.URL: str(self.url)} | self._method_options() | self._header_options()
        if self.uses_tls:
            options |= self._tls_options(authorities)
        if self.proxy:
            options |= _proxy_options(self.proxy)
        return options

    def _method_options(self) -> Options:
        method, body = self.request.method, self.request.body
        if method == "HEAD":
            return {pycurl.NOBODY: 1}
        if body is None and method not in ("POST", "PUT", "PATCH"):
            return {pycurl.CUSTOMREQUEST: method}
        return {pycurl.POSTFIELDS: body or b"", pycurl.CUSTOMREQUEST: method}

    def _header_options(self) -> Options:
        options: Options = {}
        lines = {"user-agent": b"User-Agent: " + self.request.user_agent.encode(), **_DEFAULT_HEADERS}
        if (login := self.login) and self.digest:
            options[pycurl.HTTPAUTH] = pycurl.HTTPAUTH_DIGEST
            options[pycurl.USERNAME], options[pycurl.PASSWORD] = map(_login_bytes, login)
        elif login:
            encoded = base64.b64encode(b":".join(map(_login_bytes, login)))
            lines["authorization"] = b"Authorization: Basic " + encoded
        for name, text in self.request.headers.items() if self.first_url.trusts(self.url) else ():
            value = text.strip().encode(errors="replace")
            if name.lower() == "cookie" and self.redirects and len(value) <= _MAX_COOKIE_BYTES:
                options[pycurl.COOKIE] = value  # on one line with those that a redirect has set
            else:
                lines[name.lower()] = name.encode() + (b": " + value if value else b";")
        return options | {pycurl.HTTPHEADER: list(lines.values())}

    def _tls_options(self, authorities: Authorities | None) -> Options:
        options: Options = {pycurl.OPT_CERTINFO: 1}
        if authorities:
            options |= {pycurl.CAINFO: _path(authorities.file), pycurl.CAPATH: _path(authorities.folder)}
        else:
            options |= _UNVERIFIED
        certificate = self.request.client_cert
        if certificate and self.first_url.trusts(self.url):
            key = self.request.client_key or certificate
            require_pem(certificate, "client_cert", "CERTIFICATE")
            require_pem(key, "client_key", "PRIVATE KEY")
            # With no password at all, OpenSSL would ask at the terminal for an encrypted key's.
            options |= {pycurl.SSLCERT: bytes(certificate), pycurl.SSLKEY: bytes(key), pycurl.KEYPASSWD: ""}
        return options


def _proxy_options(proxy: Url) -> Options:
    scheme = "socks5h" if proxy.scheme == "socks5" else proxy.scheme
    options: Options = {pycurl.PROXY: f"{scheme}://{proxy.authority}", pycurl.PROXYPORT: proxy.port}
    if proxy.login:
        options[pycurl.PROXYUSERNAME], options[pycurl.PROXYPASSWORD] = map(_login_bytes, proxy.login)
    if proxy.scheme == "https":
        system = trusted_authorities(None)
        options |= {pycurl.PROXY_CAINFO: _path(system.file), pycurl.PROXY_CAPATH: _path(system.folder)}
    return options


def _describes_body(header: str) -> bool:
    return header.lower().startswith("content-")


def _login_bytes(text: str) -> bytes:
    if "\0" in text:
        raise FetchError("request", "a user name or password holds a null character. Remove it")
    return text.encode(errors="surrogateescape")


def _path(path: str | None) -> bytes | None:
    return None if path is None else os.fsencode(path)
