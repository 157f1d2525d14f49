"""The callback through which a query reports its progress."""

from collections.abc import Iterable
from typing import Protocol


class Progress(Protocol):
    def __call__[Item](self, items: Iterable[Item], title: str) -> Iterable[Item]:
        """Return `items`, showing the progress of their iteration under `title`."""


def hide_progress[Item](items: Iterable[Item], title: str) -> Iterable[Item]:
    return items
