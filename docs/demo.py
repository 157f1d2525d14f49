"""Walks one contract through its life, with the real command and hook, in a scratch repository."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

FILE = "src/orders/api.py"
LATER_FILE = "src/orders/tax.py"
WORK = "pass\n\n\ndef total(prices):\n    return sum(prices)\n"
DOCUMENT = "docs/contracts/C-001-order-intake.contract.md"
DESIGN = """\
# Order intake

An order's total is the sum of its prices.

## Invariants

Orders never depend on billing.

```invariant
! grep -rnE '^(from|import) .*billing' src/orders
```

## Acceptance

```check
grep -q 'def total' src/orders/api.py
python -Bc 'from src.orders import api; assert api.total([2, 3]) == 5'
```
"""


class DemoRepository:
    """A repository with a HOME of its own, and none of the caller's git config or agent markers."""

    def __init__(self, directory):
        self.root = Path(directory, "shop").resolve()
        self.env = {
            "PATH": os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]]),
            "HOME": str(directory),
            "TERM": os.environ.get("TERM", "dumb"),
            "LANG": "C.UTF-8",
            "PAGER": "cat",
            "GIT_CONFIG_NOSYSTEM": "1",
            "CLAUDE_PROJECT_DIR": str(self.root),
        }
        for name in (FILE, LATER_FILE, "src/billing/invoice.py"):
            self.root.joinpath(name).parent.mkdir(parents=True, exist_ok=True)
            self.root.joinpath(name).write_text("pass\n")
        self.run(
            "git init -q -b main && git config user.name Reviewer && "
            "git config user.email reviewer@example.com && git add . && git commit -qm Start"
        )

    def run(self, command, expected_status=0, **options):
        options.setdefault("input", b"")
        result = subprocess.run(command, shell=True, cwd=self.root, env=self.env, **options)
        if result.returncode != expected_status:
            sys.exit(f"`{command}` exited {result.returncode}, not {expected_status}")
        return result

    def simulate_edit(self, expected_status):
        """Runs the registered hook as Claude Code would, and edits if it lets that pass."""
        settings = json.loads((self.root / ".claude/settings.json").read_text())
        payload = {
            "hook_event_name": "PreToolUse",
            "cwd": str(self.root),
            "tool_name": "Write",
            "tool_input": {"file_path": str(self.root / FILE), "content": WORK},
        }
        command = settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"]
        result = self.run(
            command, expected_status, input=json.dumps(payload).encode(), capture_output=True
        )
        if result.returncode:
            return result.stderr.decode().rstrip()
        (self.root / FILE).write_text(WORK)
        return "The hook says nothing, and the edit is made."


def main():
    with tempfile.TemporaryDirectory() as directory:
        repository = DemoRepository(directory)

        def run(command, expected_status=0):
            print(f"\n$ {command}", flush=True)
            repository.run(command, expected_status, stderr=subprocess.STDOUT)

        def edit(expected_status):
            print(f"\n# The agent edits {FILE}\n{repository.simulate_edit(expected_status)}")

        run("contracts init")
        edit(expected_status=2)
        run("contracts draft 'Order intake' --scope 'src/orders/**'")
        print(f"\n# The agent writes {DOCUMENT}\n{DESIGN}", end="")
        (repository.root / DOCUMENT).write_text(DESIGN)
        run("contracts propose order-intake")
        run(f"contracts which {FILE}", expected_status=1)
        run("contracts approve --yes order-intake -m 'Agreed in review'")
        print("\n# Nothing is built yet, so it cannot be closed")
        run("contracts close order-intake", expected_status=1)
        edit(expected_status=0)
        run("contracts test order-intake")
        run("git commit -qam 'Total an order'")
        run("contracts close order-intake")
        edit(expected_status=2)
        run(f"contracts blame {FILE}")
        print("\n# Later, a small fix breaks the design's invariant")
        run(f"contracts allow --yes {LATER_FILE} -m 'Tax the invoice total'")
        run(f"contracts which {LATER_FILE}")
        run(f"echo 'from src.billing import invoice' > {LATER_FILE}")
        run("contracts test", expected_status=1)
        print("\n# The reviewer decides that the rule is obsolete")
        run("contracts revoke order-intake -m 'Orders may use billing now'")
        run("contracts test")
        run("contracts log")


if __name__ == "__main__":
    main()
