"""Splits a program's arguments into options and operands, as getopt would."""

import os

from gate.hook.shell.predict.words import UNKNOWN


class Arguments:
    def __init__(
        self, args: list[str], value_options: str, cwd: str, in_order: bool = False
    ) -> None:
        """`value_options` lists the options that take a value; `-i*` takes only an attached one.

        With `in_order`, the first operand ends the options.
        """
        self.cwd = cwd
        self.options: dict[str, str] = {}
        self.operands: list[str] = []
        self.separator: int | None = None  # the number of operands before `--`
        self.created_directories: set[str] = set()  # by earlier parts of the command
        self._value_options = value_options.split()
        self._remaining = args[::-1]
        while self._remaining:
            arg = self._remaining.pop()
            if arg == "--":
                self.separator = len(self.operands)
                break
            if arg.startswith("--"):
                self._parse_long_option(arg)
            elif arg.startswith("-") and arg != "-":
                self._parse_short_options(arg)
            else:
                self.operands.append(arg)
                if in_order:
                    break
        self.operands += reversed(self._remaining)

    def has_option(self, names: str) -> bool:
        """Return whether one of the space-separated option `names` was given."""
        return bool(self.get_values(names))

    def get_values(self, names: str) -> list[str]:
        return [self.options[name] for name in names.split() if name in self.options]

    def get_first_operand(self, default: str = "") -> str:
        if not self.operands:
            return default
        return self.operands[0]

    def resolve_path(self, name: str) -> str:
        return os.path.join(self.cwd, name or UNKNOWN)

    def is_directory(self, path: str) -> bool:
        return os.path.normpath(path) in self.created_directories or os.path.isdir(path)

    def _parse_long_option(self, arg: str) -> None:
        name, equals, value = arg.partition("=")
        if name in self._value_options and not equals:
            value = self._pop_value()
        self.options[name] = value

    def _parse_short_options(self, arg: str) -> None:
        for end, letter in enumerate(arg[1:], 2):
            name = "-" + letter
            self.options[name] = ""
            if name in self._value_options:
                self.options[name] = arg[end:] or self._pop_value()
                return
            if name + "*" in self._value_options:
                return

    def _pop_value(self) -> str:
        if not self._remaining:
            return ""
        return self._remaining.pop()
