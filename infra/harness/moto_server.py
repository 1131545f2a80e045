"""moto as a process of its own, which writes each call down. Arguments: a port, and the file to write to."""

import copy
import io
import json
import logging
import sys
import threading
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from moto.dynamodb.models.table import Table
from moto.moto_server.werkzeug_app import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import make_server
from werkzeug.wrappers import Request, Response

from infra.harness.calls import describe


class RecordingMoto:
    def __init__(self, calls: Path) -> None:
        self._moto = DomainDispatcherApplication(create_backend_app)
        self._calls = calls
        self._lock = threading.Lock()  # moto's conditional writes are not atomic

    def __call__(self, environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
        request = Request(dict(environ))
        environ["wsgi.input"] = io.BytesIO(request.get_data())
        with self._lock:
            if request.path.startswith("/model/"):
                response = Response('{"message": "moto has no models"}', 403, mimetype="application/json")
            else:
                response = Response.from_app(self._moto, environ, buffered=True)
            if "Authorization" in request.headers:
                with self._calls.open("a", encoding="utf-8") as file:
                    print(json.dumps(asdict(describe(request, response.status_code))), file=file)
        start_response(response.status, response.headers.to_wsgi_list())
        return response.response  # type: ignore[return-value]


def snapshot(table: Table, _memo: object) -> Table:
    """moto copies the whole table for each transaction. Puts and deletes replace items, so share them."""
    snapshot = copy.copy(table)
    snapshot.items = copy.copy(table.items)
    snapshot.items.update({key: copy.copy(partition) for key, partition in table.items.items()})
    return snapshot


if __name__ == "__main__":
    Table.__deepcopy__ = snapshot  # type: ignore[attr-defined]
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    make_server(
        "127.0.0.1", int(sys.argv[1]), RecordingMoto(Path(sys.argv[2])), threaded=True
    ).serve_forever()
