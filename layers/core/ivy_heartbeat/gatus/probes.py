"""Chooses the check type for an endpoint, and gives it the endpoint's address, request and client options."""

import json
import re

from ivy_heartbeat.gatus.draft import Draft, Note
from ivy_heartbeat.gatus.expectations import ANY_STATUS
from ivy_heartbeat.gatus.source import Table, Unportable, flag, has_variable, table, text, with_references

_PORTS = {"ssh": 22, "ws": 80, "wss": 443}
_OVER_TLS = ("tls", "wss", "grpcs")
_ON_TCP = ("tcp", "starttls", "grpc", *_PORTS, *_OVER_TLS)
_ADDRESS = re.compile(r"(?:[^/?#]*@)?(\[[^\]]*\]|[^:/?#]*)(?::([^/?#]*))?(.*)", re.S)
_KNOWN_CLIENT_KEYS = ("insecure", "ignore-redirect", "timeout", "proxy-url", "tls")
# Without one of these, the request would be refused or go astray.
_VITAL_CLIENT_KEYS = ("oauth2", "identity-aware-proxy", "kerberos", "tunnel")
_WEBSOCKET_HEADERS = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "aXZ5LWhlYXJ0YmVhdC13cw==",  # any 16 bytes will do
}


def add_probe(draft: Draft, endpoint: Table) -> None:
    """Sets `draft.check`. Raises `Unportable` if no check type can reach the endpoint."""
    url = text(endpoint.get("url")).strip()
    scheme, has_scheme, address = url.partition("://")
    scheme = scheme.lower() if has_scheme else ""
    if "[CONTEXT]" in json.dumps([url, endpoint.get("body"), endpoint.get("headers")], default=str):
        raise Unportable("its request needs a value from an earlier step of its suite")
    if endpoint.get("dns") is not None:
        draft.check = _dns(address if has_scheme else url, table(endpoint["dns"]))
    elif scheme in ("http", "https") or has_variable(url.partition("/")[0]):
        draft.check = _http(draft, url, endpoint)
        if scheme not in ("http", "https"):
            draft.remark("url", "its variable is taken to start with http:// or https://")
    elif scheme == "icmp":
        draft.check = {"type": "icmp", "host": with_references(address.rstrip("/")), "count": 1}
    elif scheme in _ON_TCP:
        draft.check = _tcp(draft, scheme, address, endpoint)
    elif re.fullmatch("[a-z]{1,10}", scheme):
        raise Unportable(f"no check type speaks {scheme}")
    else:
        raise Unportable("it is missing, or does not start with a scheme like https://")
    _add_client(draft, endpoint)


def _dns(server: str, query: Table) -> Table:
    name = text(query.get("query-name")).strip()
    return {
        "type": "dns",
        "host": with_references(name.removesuffix(".") or name),
        "record": with_references(text(query.get("query-type")).strip().upper() or "A"),
    } | ({"server": with_references(server)} if server else {})


def _http(draft: Draft, url: str, endpoint: Table) -> Table:
    check: Table = {"type": "http", "url": with_references(url)}
    if (method := text(endpoint.get("method")).strip()) and method.upper() != "GET":
        check["method"] = with_references(method)
    headers, body = _headers(endpoint), _body(draft, endpoint)
    if flag(endpoint.get("graphql") or "false"):
        body = json.dumps({"query": body}, ensure_ascii=False)
    if headers:
        check["headers"] = {with_references(name): with_references(each) for name, each in headers.items()}
    if body:
        check["body"] = with_references(body)
    return check | {"expect_status": ANY_STATUS}


def _tcp(draft: Draft, scheme: str, address: str, endpoint: Table) -> Table:
    found = _ADDRESS.fullmatch(address)
    assert found  # each of its parts may be empty
    host, port, path = found[1], found[2] or _PORTS.get(scheme), found[3]
    check: Table = {"type": "tcp", "host": with_references(host.strip("[]"))}
    if port:  # otherwise a variable may hold both the host and the port
        check["port"] = int(port) if re.fullmatch(r"[0-9]{1,5}", str(port)) else with_references(str(port))
    if scheme in _OVER_TLS:
        check["tls"] = True
    if scheme == "starttls":
        check["starttls"] = "smtp"
    elif scheme == "ssh":
        check["expect_text"] = "SSH-"
        if any(table(endpoint.get("ssh")).values()):
            draft.notes.append(
                Note("option", "ssh", "the task sees the server's greeting, but does not log in")
            )
    elif scheme in ("ws", "wss"):
        headers = (
            {"Host": f"{host}:{found[2]}" if found[2] else host} | _WEBSOCKET_HEADERS | _headers(endpoint)
        )
        lines = [
            f"GET /{path.removeprefix('/')} HTTP/1.1",
            *(f"{name}: {each}" for name, each in headers.items()),
        ]
        check |= {"send": with_references("\r\n".join([*lines, "", ""])), "expect_text": "HTTP/1.1 101"}
        if endpoint.get("body"):
            draft.notes.append(Note("option", "body", "the task opens the WebSocket, but sends no message"))
    elif scheme in ("grpc", "grpcs"):
        draft.notes.append(
            Note("option", "url", "the task connects, but does not call gRPC's health service")
        )
    elif body := _body(draft, endpoint):
        check["send"] = with_references(body)
    return check


def _headers(endpoint: Table) -> dict[str, str]:
    return {name: text(value) for name, value in table(endpoint.get("headers")).items()}


def _body(draft: Draft, endpoint: Table) -> str:
    body = text(endpoint.get("body"))
    if "[RANDOM_STRING_" in body:
        draft.notes.append(Note("option", "[RANDOM_STRING_n]", "it is sent as it stands in the body"))
    return re.sub(
        r"\[ENDPOINT_(NAME|GROUP|URL)\]", lambda found: text(endpoint.get(found[1].lower()))[:500], body
    )


def client_options(endpoint: Table) -> Table:
    """Gives `client`, with the two options that people also put beside it, as early versions allowed."""
    beside = {key: endpoint[key] for key in ("insecure", "timeout") if key in endpoint}
    return {key: each for key, each in (beside | table(endpoint.get("client"))).items() if each is not None}


def _add_client(draft: Draft, endpoint: Table) -> None:
    client, check = client_options(endpoint), draft.check
    is_http = check["type"] == "http"
    with draft.porting("client.insecure"):
        if flag(client.get("insecure", "false")) and (is_http or check.keys() & {"tls", "starttls"}):
            check["verify_tls"] = False
            if "insecure" not in table(endpoint.get("client")):
                draft.remark("insecure", "Gatus reads it only under 'client'. Remove verify_tls to verify")
    with draft.porting("client.ignore-redirect"):
        if flag(client.get("ignore-redirect", "false")) and is_http:
            check["follow_redirects"] = False
    if is_http:  # Gatus, too, uses these only for HTTP
        with draft.porting("client.proxy-url", is_vital=True):
            check |= _renamed(client, {"proxy-url": "proxy"})
        with draft.porting("client.tls", is_vital=True):
            files = {"certificate-file": "client_cert", "private-key-file": "client_key"}
            check |= _renamed(table(client.get("tls")), files)
    for key, value in client.items():
        if value and key not in _KNOWN_CLIENT_KEYS and (key, value) != ("network", "ip"):
            draft.notes.append(Note("option", f"client.{key}", "no task key does this"))
            draft.held_back |= key in _VITAL_CLIENT_KEYS


def _renamed(options: Table, names: dict[str, str]) -> Table:
    return {ours: with_references(text(options[key])) for key, ours in names.items() if options.get(key)}
