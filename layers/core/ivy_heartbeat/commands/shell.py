"""Puts references into a shell line as variables, whose values the shell never reads as code.

The line is parsed only far enough to know how each variable must be quoted to stay one word.
"""

import re
from collections.abc import Callable

from ivy_heartbeat.model.errors import InvalidInput
from ivy_heartbeat.model.references import REFERENCE

_ARITHMETIC = "(("
_HERE_DOCUMENT = re.compile(r"""<<(-?)[ \t]*((?:'[^']*'|"[^"]*"|[^\s;&|<>()])+)""")
_COMMENT = re.compile(r"(?<![^\s;&|(])#[^\n]*")
_TOKEN = re.compile(r"\\.|\$?\(\(|\$\(|<<<|.", re.DOTALL)


def with_variables(line: str, resolve: Callable[[str], str]) -> tuple[str, dict[str, str]]:
    """Gives the line with variables in place of references, and the values of those variables."""
    if not REFERENCE.search(line):
        return line, {}
    rewriter = _Rewriter(line, resolve)
    return rewriter.rewrite(), rewriter.variables


class _Rewriter:
    def __init__(self, line: str, resolve: Callable[[str], str]) -> None:
        self.variables: dict[str, str] = {}
        self._line = line
        self._resolve = resolve
        self._at = 0
        self._open = [""]  # the quotes and brackets that we are inside, innermost last
        self._pending_documents: list[re.Match[str]] = []  # here-documents that start on the next line

    def rewrite(self) -> str:
        pieces = []
        while self._at < len(self._line):
            pieces.append(self._next_piece())
        return "".join(pieces)

    def _next_piece(self) -> str:
        inside = self._open[-1]
        if reference := self._take(REFERENCE):
            variable = self._variable(reference)
            return {'"': variable, _ARITHMETIC: variable, "'": f"'\"{variable}\"'"}.get(
                inside, f'"{variable}"'
            )
        if inside == "'":
            character = self._line[self._at]
            self._at += 1
            if character == "'":
                self._open.pop()
            return character
        in_command = inside not in ('"', _ARITHMETIC)
        if in_command and (comment := self._take(_COMMENT)):
            return comment[0]
        if in_command and (announcement := self._take(_HERE_DOCUMENT)):
            self._pending_documents.append(announcement)
            return announcement[0]
        token = self._take(_TOKEN)
        assert token
        if in_command and token[0] == "\n":
            documents, self._pending_documents = self._pending_documents, []
            return "\n" + "".join(map(self._here_document, documents))
        self._track_nesting(token[0], inside)
        return token[0]

    def _track_nesting(self, token: str, inside: str) -> None:
        if (token == inside and token in ('"', "`")) or (token == ")" and inside in ("(", _ARITHMETIC)):
            self._open.pop()
        elif token == "$((" or (token == "((" and inside != '"'):
            self._open += [_ARITHMETIC, _ARITHMETIC]
        elif token == "(" and inside == _ARITHMETIC:
            self._open.append(_ARITHMETIC)
        elif token in ("$(", "`") or (token in ("(", "'", '"') and inside != '"'):
            self._open.append(token[-1])

    def _here_document(self, announcement: re.Match[str]) -> str:
        word = re.sub(r"""['"\\]""", "", announcement[2])
        indent = r"\t*" if announcement[1] else ""
        document = self._take(
            re.compile(rf".*?(?:^{indent}{re.escape(word)}$\n?|\Z)", re.DOTALL | re.MULTILINE)
        )
        assert document
        if word != announcement[2] and REFERENCE.search(document[0]):
            raise InvalidInput(
                f"a reference cannot stand in a quoted here-document. Write <<{word} without quotes"
            )
        in_arithmetic = "$((" in document[0]
        return REFERENCE.sub(lambda reference: self._variable(reference, in_arithmetic), document[0])

    def _variable(self, reference: re.Match[str], in_arithmetic: bool = False) -> str:
        value = self._resolve(reference[0])
        # In arithmetic, bash runs commands that it finds in a variable's value.
        if (in_arithmetic or _ARITHMETIC in self._open) and not re.fullmatch(r"-?[0-9]+", value):
            raise InvalidInput(f"{reference[0]} is used in shell arithmetic, so it must be a whole number")
        name = f"IVY_REFERENCE_{len(self.variables) + 1}"
        self.variables[name] = value
        return f"${{{name}}}"

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self._line, self._at):
            self._at = found.end()
        return found
