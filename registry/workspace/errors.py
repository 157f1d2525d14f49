"""The errors that end a command early."""

lazy from collections.abc import Iterable

from gate.core.errors import Diagnostic, GateError


class CommandError(GateError):
    """The command could not run: exit status 2."""


class DeniedError(GateError):
    """The command ran and the answer is no: exit status 1."""


def raise_first_error(diagnostics: Iterable[Diagnostic | None]) -> None:
    """Raise CommandError for the first of `diagnostics` that is not None."""
    if diagnostic := next(filter(None, diagnostics), None):
        raise CommandError(diagnostic.message, diagnostic.file, diagnostic.line)
