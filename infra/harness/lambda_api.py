"""Stands in for the parts of Lambda's own API that the command line uses. moto needs Docker for them."""

import json
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from werkzeug.serving import make_server
from werkzeug.wrappers import Request, Response

from infra.harness.emulator import FunctionError
from infra.harness.gateway import QuietHandler
from infra.harness.process import HOST
from infra.harness.template import Json


@dataclass
class LambdaSettings:
    """What the API reports. A test changes these; the emulator takes no notice of them."""

    triggers: dict[str, Json] = field(default_factory=dict)  # by function, in the API's own form
    reserved_concurrency: dict[str, int] = field(default_factory=dict)  # by function
    account_concurrency: int = 10  # as in a new account


class LambdaApi:
    def __init__(self, invoke: Callable[[str, object], Any]) -> None:
        self._invoke = invoke
        self.settings = LambdaSettings()
        self._server = make_server(HOST, 0, self._answer, threaded=True, request_handler=QuietHandler)
        self.url = f"http://{HOST}:{self._server.port}"
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()

    def stop(self) -> None:
        self._server.shutdown()

    def _answer(self, environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
        headers = {}
        try:
            reply = self._reply(Request(environ))
        except FunctionError as error:  # Lambda answers 200 to this too
            reply = {"errorMessage": str(error).removeprefix("IvyError: ")}
            headers["X-Amz-Function-Error"] = "Unhandled"
        response = Response(
            json.dumps(reply or {}), 404 if reply is None else 200, headers, mimetype="application/json"
        )
        return response(environ, start_response)

    def _reply(self, request: Request) -> Json | None:
        settings = self.settings
        match request.method, request.path.strip("/").split("/")[1:]:
            case "GET", ["account-settings"]:
                unreserved = settings.account_concurrency - sum(settings.reserved_concurrency.values())
                return {"AccountLimit": {"UnreservedConcurrentExecutions": unreserved}}
            case "GET", ["event-source-mappings"]:
                queue, triggers = request.args["EventSourceArn"], settings.triggers.values()
                return {"EventSourceMappings": [each for each in triggers if each["EventSourceArn"] == queue]}
            case "GET", ["functions", name, "concurrency"]:
                reserved = settings.reserved_concurrency.get(name)
                return {} if reserved is None else {"ReservedConcurrentExecutions": reserved}
            case "POST", ["functions", name, "invocations"]:
                return dict(self._invoke(name, json.loads(request.get_data())))
        return None
