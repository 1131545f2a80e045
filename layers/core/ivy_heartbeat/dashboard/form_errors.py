"""Why a form was refused, told with the labels that the form shows and not with its field names."""

from collections import defaultdict
from collections.abc import Callable

from markupsafe import Markup
from msgspec import Struct, field
from werkzeug.datastructures import MultiDict

from ivy_heartbeat.model.errors import FieldProblem, InvalidFields, Refused

Form = MultiDict[str, str]


class StaleForm(Refused):
    """Someone else changed a field after the form was opened."""

    def __init__(self, saved: dict[str, str], updates: dict[str, str]) -> None:
        super().__init__(
            "this was changed elsewhere while the form was open, so nothing was saved. "
            "Save again to keep what the form shows"
        )
        self.saved = saved  # the stored text of each field that the form would overwrite
        self.updates = updates  # what to change in the form, so that the next save goes through


class FormError(Struct):
    """A refused form. Its page is shown again, with the reason and what was typed."""

    message: str
    typed: Form
    problems: list[FieldProblem] = field(default_factory=list)
    saved: dict[str, str] = field(default_factory=dict)  # see `StaleForm`
    shown: bool = False
    _labels: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    _in_form: bool = False

    @classmethod
    def of(cls, error: Exception, message: str, typed: Form) -> "FormError":
        if isinstance(error, StaleForm):
            updated = typed.copy()
            for name, text in error.updates.items():
                updated[name] = text
            return cls(message, updated, saved=error.saved)
        return cls(message, typed, error.problems if isinstance(error, InvalidFields) else [])

    @property
    def form_id(self) -> str:
        return self.typed.get("form", "")

    def render_fields(self, body: Callable[[Form], Markup]) -> Markup:
        """Renders the form's fields with what was typed. Each reports its label through `add_field`."""
        self._in_form = True
        try:
            return body(self.typed)
        finally:
            self._in_form = False

    def add_field(self, name: str, label: str) -> bool:
        """Notes the label of a field that is being rendered. True if that field is at fault."""
        if not self._in_form:
            return False
        self._labels[name].append(label.striptags() if isinstance(label, Markup) else label)
        place = (name, len(self._labels[name]) - 1)
        return name in self.saved or place in map(self._place, self.problems)

    def label(self, name: str) -> str:
        return next(iter(self._labels.get(name, [])), name)

    def show(self) -> list[str]:
        """Gives a message for each problem, and notes that the page had a place for them."""
        self.shown = True
        places = [self._place(problem) for problem in self.problems]
        if not places or None in places:
            return [self.message]
        messages = []
        for problem, (name, row) in zip(self.problems, filter(None, places), strict=True):
            labels = self._labels[name]
            label = f"{labels[row]} (row {row + 1})" if len(labels) > 1 else labels[row]
            messages.append(f"“{label}”: {problem.message}")
        return messages

    def _place(self, problem: FieldProblem) -> tuple[str, int] | None:
        """Finds a problem's field and row: `("traits", 2, "name")` is the third field named `traits.name`."""
        for length in range(len(problem.path), 0, -1):
            path = problem.path[:length]
            name = ".".join(part for part in path if isinstance(part, str))
            row = next((part for part in path[:-1] if isinstance(part, int)), 0)
            if row < len(self._labels.get(name, [])):
                return name, row
        return None
