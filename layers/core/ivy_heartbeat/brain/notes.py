"""Knowledge and memories as Markdown files with front matter."""

import hashlib
import json
import re

from ivy_heartbeat.model.brain import Knowledge, Memory
from ivy_heartbeat.model.clock import iso
from ivy_heartbeat.model.search import fold
from ivy_heartbeat.model.structs import Frozen

KNOWLEDGE_FOLDER = "knowledge"
MEMORIES_FOLDER = "memories"
FOLDERS = (KNOWLEDGE_FOLDER, MEMORIES_FOLDER)

_TITLE_LENGTH = 50  # at four bytes a character, a name stays within the 255 that file systems take
# JSON allows these characters in a string, but YAML refuses them or reads them as line breaks.
_NOT_IN_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


class Note(Frozen):
    name: str  # folder/file.md
    content: bytes


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def knowledge_note(entry: Knowledge) -> Note:
    properties = {"topic": entry.topic, "confidence": entry.confidence, "primary": entry.primary}
    return _note(KNOWLEDGE_FOLDER, entry.topic, entry, properties)


def memory_note(memory: Memory) -> Note:
    properties: dict[str, object] = {"type": memory.type, "importance": memory.importance}
    if memory.context:  # as text, since Obsidian shows no nested properties
        properties["context"] = json.dumps(memory.context, ensure_ascii=False)
    return _note(MEMORIES_FOLDER, memory.content, memory, properties)


def record_id(content: bytes) -> str:
    """The id in a note that is as sync wrote it."""
    return str(json.loads(content.splitlines()[1].removeprefix(b"id: ")))


def _note(folder: str, title: str, record: Knowledge | Memory, own: dict[str, object]) -> Note:
    properties = {
        "id": record.id,
        **own,
        "source": record.source,
        "created": iso(record.created_at),
        "updated": iso(record.updated_at),
    }
    front_matter = "".join(f"{key}: {_scalar(value)}\n" for key, value in properties.items())
    words = "-".join(re.findall(r"[^\W_]+", fold(title[: 4 * _TITLE_LENGTH])))[:_TITLE_LENGTH].rstrip("-")
    # The id's digest separates records with the same title, and avoids names that Windows reserves ("con").
    name = f"{folder}/{words or 'note'}-{digest(record.id.encode())[:12]}.md"
    return Note(name, f"---\n{front_matter}---\n\n{record.content}\n".encode())


def _scalar(value: object) -> str:
    if isinstance(value, float):
        value = round(value, 4)  # YAML 1.1 reads 1e-05 as text
    return _NOT_IN_YAML.sub(lambda found: f"\\u{ord(found[0]):04x}", json.dumps(value, ensure_ascii=False))
