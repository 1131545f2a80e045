"""The guide to the checklist's format, which is written for a reader who has nothing else."""

from pathlib import Path


def read_guide() -> str:
    return Path(__file__).with_name("GUIDE.md").read_text(encoding="utf-8")
