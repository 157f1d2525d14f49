"""Writes the command reference from `--help`, and the README's screenshot from real output."""

import io
import os
import pty
import subprocess
import tempfile
from pathlib import Path

from rich.console import Console
from rich.text import Text

from docs.demo import DemoRepository
from registry.cli import MODULES

DOCS = Path(__file__).parent
# Rich's own frame loads a font from the web.
FRAME = """\
<svg viewBox="0 0 {width} {height}" xmlns="http://www.w3.org/2000/svg" xml:space="preserve">
<style>.{unique_id}-matrix {{ font: {char_height}px Menlo, "DejaVu Sans Mono", monospace; }}
{styles}</style>
<defs>{lines}</defs>
{chrome}
<g transform="translate({terminal_x}, {terminal_y})" class="{unique_id}-matrix">{matrix}</g>
</svg>
"""
SETUP_SCRIPT = """
    mkdir -p src/search migrations
    touch src/billing/refund.py src/search/index.py src/search/rank.py migrations/001.sql
    git add . && git commit -qm More && contracts init
    contracts draft 'Order intake' --scope 'src/orders/**'
    contracts approve --yes 1 --expires 14d
    contracts draft Refunds --scope 'src/billing/**' && contracts propose 2
    contracts allow --yes src/search/rank.py -m 'Fix ties'
"""


def format_command_reference(read_help):
    """`read_help` returns the output of `--help` for a command name."""
    commands = [*MODULES]
    commands[commands.index("reviewers") + 1 : 0] = ["reviewers add", "reviewers remove"]
    parts = ["# Commands\n\nEach command's `--help`. `make docs` writes this page.\n"]
    for name in ["", *commands]:
        parts.append(f"## {name or 'contracts'}\n\n```\n{read_help(name)}```\n")
    return "\n".join(parts)


def render_screenshot(repository):
    repository.run(SETUP_SCRIPT, capture_output=True)
    console = Console(record=True, width=80, file=io.StringIO())
    env = {**repository.env, "TERM": "xterm-256color", "COLUMNS": "80"}
    for command in ("contracts", "contracts map", "contracts which src/billing/refund.py"):
        master, slave = pty.openpty()
        subprocess.run(
            command.split(), cwd=repository.root, env=env, stdin=subprocess.DEVNULL, stdout=slave
        )
        console.print(Text(f"$ {command}", "bold cyan"))
        console.print(Text.from_ansi(os.read(master, 1 << 16).decode().replace("\r", "")))
        os.close(master)
        os.close(slave)
    return console.export_svg(title="", code_format=FRAME, unique_id="screen")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        repository = DemoRepository(directory)
        reference = format_command_reference(
            lambda name: repository.run(
                f"contracts {name} --help", capture_output=True
            ).stdout.decode()
        )
        (DOCS / "commands.md").write_text(reference, "utf-8")
        (DOCS / "screen.svg").write_text(render_screenshot(repository), "utf-8")
