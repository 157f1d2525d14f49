"""The base exceptions, and the diagnostic that locates an error."""

lazy from typing import Literal

type Severity = Literal["error", "warning", "ok"]


class Diagnostic:
    """An error, a warning or a passed check. `file` is "" and `line` is 0 if unknown."""

    def __init__(self, file: str, line: int, message: str, is_warning: bool = False) -> None:
        self.file = file
        self.line = line
        self.message = message
        self.severity: Severity = "warning" if is_warning else "error"
        self.remediation = ""

    @classmethod
    def create(cls, severity: Severity, message: str, remediation: str = "") -> Diagnostic:
        """Return a diagnostic that has no location."""
        diagnostic = cls("", 0, message)
        diagnostic.severity = severity
        diagnostic.remediation = remediation
        return diagnostic

    @property
    def is_warning(self) -> bool:
        return self.severity == "warning"

    def __str__(self) -> str:
        if not self.file:
            return self.message
        if not self.line:
            return f"{self.file}: {self.message}"
        return f"{self.file}:{self.line}: {self.message}"


class GateError(Exception):
    """An error that the user can fix. The message names the cause."""

    def __init__(self, message: str, file: str = "", line: int = 0) -> None:
        self.diagnostic = Diagnostic(file, line, message)
        super().__init__(str(self.diagnostic))


class InvalidFileError(GateError):
    """A file cannot be parsed. If it is the manifest, the hook fails open."""


class LimitExceededError(InvalidFileError):
    """A file exceeds a documented limit."""
