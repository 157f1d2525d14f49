"""The command line: the command group, and the conversion of errors to exit statuses."""

import io
import os
import sys
from importlib import import_module

import click

from gate.core.errors import GateError
from gate.core.text import escape_unprintable
from gate.git.repository import Repository
from registry.workspace.errors import DeniedError
lazy from gate.core.suggestions import suggest_correction
lazy from gate.git.error_log import report_internal_error
lazy from registry.cli.overview import status
lazy from registry.storage.transaction import recover_if_idle

# By section of the help, each command and its module. Only the one that runs is imported.
SECTIONS = {
    "Set up": {
        "init": "init",
        "install": "setup",
        "uninstall": "setup",
        "doctor": "doctor",
        "completion": "setup",
    },
    "Write a contract": {
        "draft": "authoring",
        "amend": "authoring",
        "propose": "authoring",
        "test": "testing",
        "close": "authoring",
    },
    "Review (only a person)": {
        "review": "review",
        "approve": "approve",
        "allow": "allow",
        "reject": "approve",
        "revoke": "approve",
        "retire": "authoring",
        "record": "record",
        "reviewers": "team",
        "sync": "team",
    },
    "Look": {
        "which": "which",
        "list": "listing",
        "show": "show",
        "map": "tree",
        "log": "log",
    },
    "Audit": {
        "audit": "audit",
        "diff": "diff",
        "blame": "blame",
        "check": "check",
        "verify": "verify",
    },
}
MODULES = {name: module for section in SECTIONS.values() for name, module in section.items()}
HIDDEN = {"merge-driver": "team", "status": "overview", "dialog": "dialog"}


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        module = MODULES.get(cmd_name) or HIDDEN.get(cmd_name)
        if module is None:
            if ctx.resilient_parsing:
                return None

            ctx.fail(
                "No such command "
                f"'{escape_unprintable(cmd_name)}'.{suggest_correction(cmd_name, MODULES)}"
            )
        members = vars(import_module(f"registry.cli.{module}")).values()
        return next(m for m in members if isinstance(m, click.Command) and m.name == cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in SECTIONS.items():
            rows = []
            for name in names:
                if command := self.get_command(ctx, name):
                    rows.append((f"{name:10}", command.get_short_help_str(64)))
            with formatter.section(title):
                formatter.write_dl(rows)


def _change_directory(ctx: click.Context, param: click.Parameter, directory: str | None) -> None:
    if directory:
        os.chdir(directory)


@click.group(
    "contracts",
    cls=LazyGroup,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"], "terminal_width": 78},
    epilog="Example: contracts draft 'Order intake' --scope 'src/orders/**'",
)
@click.option(
    "-C",
    metavar="DIR",
    type=click.Path(exists=True, file_okay=False),
    callback=_change_directory,
    expose_value=False,
    help="Run as if started in DIR.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the status as JSON.")
@click.version_option(package_name="contract-registry", message="contracts %(version)s")
@click.pass_context
def contracts(ctx: click.Context, as_json: bool) -> None:
    """Coding agents edit protected paths only under a contract that a person has approved.

    With no command, shows the status. Exit status: 0 done or allowed, 1 the answer is no,
    2 could not run.
    """
    if ctx.invoked_subcommand and as_json:
        ctx.fail("Put --json after the command.")
    _recover_interrupted_command()
    if ctx.invoked_subcommand is None:
        ctx.invoke(status, as_json=as_json)


def _recover_interrupted_command() -> None:
    repository = Repository.discover(os.getcwd())
    if repository and os.path.exists(repository.journal_path):
        recover_if_idle(repository)


def run() -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        status = contracts.main(prog_name="contracts", standalone_mode=False)
        sys.stdout.flush()
        return status or 0
    except click.ClickException as error:
        shown = io.StringIO()
        error.show(shown)
        lines = [escape_unprintable(line) for line in shown.getvalue().split("\n")]
        sys.stderr.write("\n".join(lines))
        return 2
    except click.Abort, KeyboardInterrupt:
        if sys.stderr.isatty():
            print(file=sys.stderr)
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except DeniedError as error:
        return _print_error(str(error), 1)
    except GateError as error:
        return _print_error(str(error), 2)
    except OSError as error:
        return _print_error(f"{error.filename or 'cannot write'}: {error.strerror or error}.", 2)
    except Exception as error:
        return _print_error(report_internal_error(error), 2)


def _print_error(message: str, status: int) -> int:
    lines = [escape_unprintable(line) for line in message.expandtabs(4).split("\n")]
    # The bar keeps a later line from passing for a CI command.
    print("contracts: " + "\n  | ".join(lines), file=sys.stderr)
    return status
