"""Predicts the effects of one simple command from its expanded arguments."""

import os
lazy from collections.abc import Callable

from gate.clients import FALLBACK_SCRIPT, LAUNCHERS
from gate.core.models import HUMAN_ONLY_COMMANDS
from gate.hook.shell.predict.arguments import Arguments
from gate.hook.shell.predict.words import MAX_VALUE_LENGTH, UNKNOWN
from gate.hook.shell.predict.writers import WRITERS, Effect
lazy from gate.clients.patch import list_patched_paths
lazy from gate.hook.shell.predict.words import Variables

SHELLS = ("sh", "bash", "zsh", "dash", "ksh")
# The launchers, and the scripts in the git directory that they source.
HOOK_SCRIPTS = (
    *map(os.path.basename, LAUNCHERS),
    "contracts/start.sh",
    FALLBACK_SCRIPT.removeprefix(".git/"),
)
HOOK_ONLY_COMMANDS = ("hook", "dialog")  # these subcommands trust their input
# Commands that run another: the options that take a value, and the operands before the command.
WRAPPERS = {
    "builtin": ("", 0),
    "command": ("", 0),
    "env": ("-u -C --unset --chdir", 0),
    "exec": ("-a", 0),
    "nice": ("-n", 0),
    "nohup": ("", 0),
    "setsid": ("", 0),
    "sudo": ("-u -g", 0),
    "time": ("-o -f", 0),
    "timeout": ("-s -k --signal --kill-after", 1),
    "uvx": ("--from --with -p --python", 0),
    "uv run": ("--with -p --python --project", 0),
    "pipx run": ("--spec", 0),
    "poetry run": ("", 0),
}


class Prediction:
    """The effects of a command that are certain from its text."""

    def __init__(self) -> None:
        self.effects: list[Effect] = []
        self.human_only_commands: list[str] = []  # subcommands of `contracts`
        self.runs_hook = False
        self.directories: list[str] = []  # the targets of `cd` and `pushd`
        self.squashed: list[str] = []  # the revisions given to `git merge --squash`
        self.runs_in_background = False


class ProgramSimulator:
    """Adds each program's effects to `prediction`. `simulate_script` handles nested scripts."""

    def __init__(
        self, prediction: Prediction, simulate_script: Callable[[str, Variables], None]
    ) -> None:
        self._prediction = prediction
        self._simulate_script = simulate_script
        self.functions: set[str] = set()  # shell functions that the command defines
        self._created_directories: set[str] = set()

    def simulate_command(self, argv: list[str], variables: Variables, stdin: str) -> None:
        if not argv:
            return
        name, args, cwd = os.path.basename(argv[0]), argv[1:], variables["PWD"]
        if name == "git":
            args, cwd = self._parse_git_options(args, cwd)
        if args and (f"{name} {args[0]}" in WRITERS or f"{name} {args[0]}" in WRAPPERS):
            name, args = f"{name} {args[0]}", args[1:]
        if name in self.functions:
            variables["PWD"] = UNKNOWN
        elif name in WRITERS:
            value_options, effects = WRITERS[name]
            arguments = Arguments(args, value_options, cwd, in_order=name == "perl")
            arguments.created_directories = self._created_directories
            self._prediction.effects += effects(arguments)
        elif name == "mkdir":
            self._make_directories(Arguments(args, "-m --mode", cwd))
        elif name in WRAPPERS:
            self._run_wrapped_command(name, args, variables, stdin)
        elif name in ("cd", "pushd", "popd"):
            self._change_directory(name, Arguments(args, "", cwd), variables)
        elif name in SHELLS:
            self._run_shell(Arguments(args, "-o -O", cwd, in_order=True), variables, stdin)
        elif name == "eval":
            self._simulate_script(" ".join(args), variables)
        elif name in ("read", "unset"):
            variables.update(dict.fromkeys(args, UNKNOWN))
        elif name in ("apply_patch", "applypatch"):
            self._apply_patch(Arguments(args, "", cwd), stdin)
        elif name == "contracts":
            self._run_contracts(Arguments(args, "-C -m --message", cwd))
        elif name in (".", "source") or name.startswith(("python", "pypy")):
            self._run_interpreter(Arguments(args, "-c -m -W -X", cwd, in_order=True))
        else:
            self._run_script_file(argv[0])

    def _parse_git_options(self, args: list[str], cwd: str) -> tuple[list[str], str]:
        """Return the subcommand with its arguments, and its working directory."""
        parsed = Arguments(args, "-C -c --git-dir --work-tree", cwd, in_order=True)
        if "--squash" in parsed.operands:
            if parsed.get_first_operand() == "merge":
                merge = Arguments(parsed.operands[1:], "-m -s -X", cwd)
                self._prediction.squashed += merge.operands[:1]
            elif parsed.get_first_operand() == "pull":
                self._prediction.squashed.append("FETCH_HEAD")
        if parsed.has_option("--work-tree"):
            return parsed.operands, UNKNOWN
        return parsed.operands, os.path.join(cwd, *parsed.get_values("-C"))

    def _make_directories(self, args: Arguments) -> None:
        for name in args.operands:
            directory = os.path.normpath(args.resolve_path(name))
            while len(directory) < MAX_VALUE_LENGTH and directory not in self._created_directories:
                self._created_directories.add(directory)
                directory = os.path.dirname(directory)

    def _run_wrapped_command(
        self, name: str, args: list[str], variables: Variables, stdin: str
    ) -> None:
        value_options, operand_count = WRAPPERS[name]
        parsed = Arguments(args, value_options, variables["PWD"], in_order=True)
        argv = parsed.operands[operand_count:]
        while argv and "=" in argv[0]:
            del argv[0]
        for directory in parsed.get_values("-C --chdir"):
            variables = {**variables, "PWD": parsed.resolve_path(directory)}
        if not (name == "command" and parsed.has_option("-v -V")):
            self.simulate_command(argv, variables, stdin)

    def _change_directory(self, name: str, args: Arguments, variables: Variables) -> None:
        current = variables["PWD"]
        if name == "popd":
            target = variables.pop("pushed from", UNKNOWN)
        elif args.operands == ["-"]:
            target = variables.get("OLDPWD", UNKNOWN)
        else:
            target = os.path.join(current, args.get_first_operand(variables["HOME"]))
        if name == "pushd":
            variables["pushed from"] = current
        variables.update(OLDPWD=current, PWD=UNKNOWN)
        if UNKNOWN not in target and len(target) < MAX_VALUE_LENGTH:
            variables["PWD"] = os.path.normpath(target)
            self._prediction.directories.append(variables["PWD"])

    def _run_shell(self, args: Arguments, variables: Variables, stdin: str) -> None:
        if args.has_option("-n"):  # only checks the syntax
            return
        inherited = {"PWD": args.cwd, "HOME": variables["HOME"]}
        if args.has_option("-c"):
            self._simulate_script(args.get_first_operand(), inherited)
        elif args.operands:
            self._run_script_file(args.get_first_operand())
        else:
            self._simulate_script(stdin, inherited)

    def _run_interpreter(self, args: Arguments) -> None:
        if not args.has_option("-c -m"):
            self._run_script_file(args.get_first_operand())

    def _run_script_file(self, path: str) -> None:
        if any(f"/{path}".endswith("/" + name) for name in HOOK_SCRIPTS):
            self._prediction.runs_hook = True

    def _apply_patch(self, args: Arguments, stdin: str) -> None:

        for path in list_patched_paths(args.get_first_operand(stdin)):
            self._prediction.effects.append(Effect("write", args.resolve_path(path)))

    def _run_contracts(self, args: Arguments) -> None:
        if args.has_option("--help -h"):
            return
        command = args.get_first_operand()
        if command == "reviewers":
            command = " ".join(args.operands[:2])
        if command in HUMAN_ONLY_COMMANDS:
            self._prediction.human_only_commands.append(command)
        elif command in HOOK_ONLY_COMMANDS:
            self._prediction.runs_hook = True
