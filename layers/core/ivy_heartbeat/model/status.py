"""The three answers that a run of a task can give."""

from typing import Literal

Status = Literal["ok", "alert", "error"]
