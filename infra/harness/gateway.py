"""Stands in for API Gateway: HTTP on loopback in, proxy events out."""

import threading
import uuid
from collections.abc import Callable, Iterable
from typing import Any
from urllib.parse import urlsplit

from werkzeug.serving import WSGIRequestHandler, make_server
from werkzeug.wrappers import Request, Response

from infra.harness.emulator import FunctionError
from infra.harness.process import HOST
from infra.harness.template import Json, Template


class QuietHandler(WSGIRequestHandler):
    def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
        pass


class Gateway:
    def __init__(self, template: Template, invoke: Callable[[str, Json], Any]) -> None:
        self._template = template
        self._invoke = invoke
        self._server = make_server(HOST, 0, self._answer, threaded=True, request_handler=QuietHandler)
        self.url = f"http://{HOST}:{self._server.port}/{template.stage}"
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()

    def stop(self) -> None:
        self._server.shutdown()

    def _answer(self, environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
        return self._respond(Request(environ))(environ, start_response)

    def _respond(self, request: Request) -> Response:
        full_path = urlsplit(request.environ["RAW_URI"]).path  # still percent-encoded, as a function gets it
        stage, _, path = full_path.removeprefix("/").partition("/")
        if stage != self._template.stage:
            return Response('{"message": "Forbidden"}', 403, mimetype="application/json")
        resource, function = self._template.route(f"/{path}")
        try:
            reply = self._invoke(function, _proxy_event(request, stage, f"/{path}", resource))
        except FunctionError:
            return Response('{"message": "Internal server error"}', 502, mimetype="application/json")
        headers = {name: [value] for name, value in (reply.get("headers") or {}).items()}
        headers |= reply.get("multiValueHeaders") or {}
        # With no binary media types, a body in base64 is passed on as it is.
        return Response(reply.get("body") or "", reply["statusCode"], headers)


def _proxy_event(request: Request, stage: str, path: str, resource: str) -> Json:
    prefix, is_proxy, _ = resource.partition("{proxy+}")
    query = request.args.to_dict(flat=False)
    return {
        "resource": resource,
        "path": path,
        "httpMethod": request.method,
        "headers": dict(request.headers),
        "multiValueHeaders": {name: [value] for name, value in request.headers},
        "queryStringParameters": {name: values[-1] for name, values in query.items()} or None,
        "multiValueQueryStringParameters": query or None,
        "pathParameters": {"proxy": path.removeprefix(prefix)} if is_proxy else None,
        "stageVariables": None,
        "requestContext": {
            "stage": stage,
            "path": f"/{stage}{path}",
            "resourcePath": resource,
            "httpMethod": request.method,
            "domainName": request.host,
            "requestId": str(uuid.uuid4()),
            "identity": {"sourceIp": HOST},
        },
        "body": request.get_data(as_text=True) or None,
        "isBase64Encoded": False,
    }
