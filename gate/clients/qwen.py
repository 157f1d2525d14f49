"""Qwen Code. It is not gated, but its agent must be refused the human-only commands."""

from gate.clients import Client


class Qwen(Client):
    NAME = "qwen"
    TITLE = "Qwen Code"
    MARKERS = ("QWEN_CODE",)
    INDICATOR_PATHS = (".qwen", "QWEN.md")


CLIENT = Qwen()
