"""Reads a checklist's bytes from a file or from S3."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

from ivy_heartbeat.model.checklist import bucket_and_key
from ivy_heartbeat.model.errors import IvyError, aws_cause
from ivy_heartbeat.model.record import Frozen

MAX_CHECKLIST_BYTES = 5_000_000
BUNDLED_PATH = Path(__file__).with_name("IVY_HEARTBEAT.md")


class UnreadableChecklist(IvyError):
    """The file as a whole cannot be read or trusted, so the stored tasks are left as they are."""


class MissingChecklist(UnreadableChecklist):
    """The file does not exist, or is empty while it is being saved."""


class Document(Frozen):
    name: str  # of the file; its extension tells the format
    content: bytes  # at most one byte over the size limit, which is enough to refuse it
    etag: str = ""

    @property
    def ends_with_newline(self) -> bool:
        return self.content.endswith((b"\n", b"\r"))


class Source(Protocol):
    @property
    def location(self) -> str: ...

    def read(self, unless_etag: str = "") -> Document | None:
        """Reads the checklist. May give None if its ETag is still `unless_etag`."""


class FileSource(Frozen):
    path: Path

    @property
    def location(self) -> str:
        return str(self.path)

    def read(self, unless_etag: str = "") -> Document:
        try:
            with self.path.open("rb") as file:
                return Document(self.path.name, file.read(MAX_CHECKLIST_BYTES + 1))
        except FileNotFoundError:
            raise MissingChecklist(
                f"there is no checklist at {self.path}. Write one with `ivy-heartbeat init`, or give --config"
            ) from None
        except OSError as error:
            raise UnreadableChecklist(f"cannot read the checklist {self.path}: {error.strerror}") from None


class S3Source(Frozen):
    location: str
    aws: Callable[[str], Any]

    def read(self, unless_etag: str = "") -> Document | None:
        from botocore.exceptions import BotoCoreError, ClientError

        condition = {"IfNoneMatch": unless_etag} if unless_etag else {}
        try:
            reply = self.aws("s3").get_object(**self._object, **condition)
            with reply["Body"]:
                content = reply["Body"].read(MAX_CHECKLIST_BYTES + 1)
        except (BotoCoreError, ClientError) as error:
            code = aws_cause(error)
            if code == "304":
                return None
            if code == "NoSuchKey":
                raise MissingChecklist(
                    f"there is no checklist at {self.location}. Upload one with `ivy-heartbeat push`"
                ) from None
            raise UnreadableChecklist(f"cannot read the checklist {self.location}: {error}") from None
        return Document(self.location.rpartition("/")[2], content, reply["ETag"])

    def write(self, content: bytes) -> None:
        from botocore.exceptions import BotoCoreError, ClientError

        try:
            self.aws("s3").put_object(**self._object, Body=content, ContentType="text/plain; charset=utf-8")
        except (BotoCoreError, ClientError) as error:
            raise IvyError(f"cannot upload to {self.location}: {error}") from None

    @property
    def _object(self) -> dict[str, str]:
        bucket, key = bucket_and_key(self.location)
        return {"Bucket": bucket, "Key": key}


def read_guide() -> str:
    return Path(__file__).with_name("GUIDE.md").read_text(encoding="utf-8")
