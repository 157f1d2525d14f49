"""`install`, `uninstall` and `completion`."""

import click
from click.shell_completion import get_completion_class

from gate import clients
from gate.core.models import CONFIG_FILE
from gate.core.text import escape_unprintable, format_truncated_list
from registry.cli import options
from registry.cli.options import Choice, format_examples
from registry.cli.output import print_lines
from registry.install import ci, targets
from registry.install.git_hook import ManualStep
from registry.workspace.project import Project
lazy from registry.install.doctor import find_project_without_manifest

MAX_LISTED_IDS = 50

target = click.argument("target", type=Choice(targets.TARGETS), default=clients.DEFAULT_CLIENT)


@click.command(
    epilog=format_examples(
        "install", "install codex", "install github --from git+https://example.com/contracts.git@v1"
    )
)
@target
@click.option(
    "--from",
    "source_argument",
    metavar="SOURCE",
    help="For github and gitlab: where CI installs this tool from. "
    "A git URL, or a path in the repository.",
)
@click.pass_context
def install(ctx: click.Context, target: str, source_argument: str | None) -> None:
    """Install the gate in an agent client, git or CI.

    With no target, sets up this clone as `init` did the first; each teammate runs that once.
    Where git's hooks belong to someone else, it prints the line to add to them.
    For github and gitlab, it makes you a reviewer if the project has none.
    """
    if target in ci.PROVIDERS:
        if source_argument is None:
            raise click.UsageError(
                f"`install {target}` needs --from: this tool is on no package index."
            )
        _install_ci(target, ci.PackageSource.parse(source_argument))
        return
    if source_argument is not None:
        raise click.UsageError("--from is only for github and gitlab.")
    project = options.open_project()
    result = targets.install_hooks(project, target)
    _print_changed_paths(project, result, "Wrote")
    if result.manual_step:
        _print_manual_step(result.manual_step)
    elif not result.changed_paths and target == "git":
        print_lines("git runs `contracts check` before each commit already.")
    elif not result.changed_paths:
        print_lines(f"The gate is already installed in {target}.")
    _print_commit_command(result)
    if target in clients.INSTALLABLE_CLIENTS and clients.load_client(target).POST_INSTALL_HINT:
        print_lines(clients.load_client(target).POST_INSTALL_HINT)
    if target == "git" and result.manual_step:
        ctx.exit(1)


def _install_ci(provider: ci.Provider, source: ci.PackageSource) -> None:
    project = options.open_project()
    plan = targets.plan_ci(project, provider, source)
    if plan.adds_reviewers:
        _confirm_reviewers(plan)
    result = targets.install_ci(project, plan)
    _print_changed_paths(project, result, "Wrote")
    if not result.changed_paths:
        print_lines(f"The gate is already installed in {provider}.")
    if plan.adds_reviewers:
        _report_reviewers(plan)
    if plan.new_config.entries != plan.old_config.entries:
        print_lines(
            f"Set `entries: files` in {CONFIG_FILE}: each new contract gets a file of its own, "
            "so that branches do not conflict. Teammates need this version of contracts to read it."
        )
    if provider == "github" and not plan.new_config.accounts:
        print_lines(
            "To count pull request reviews as approvals, link each reviewer's account: "
            "`contracts reviewers add EMAIL --login NAME`."
        )
    if source.needs_key:
        print_lines(
            "The runner has no SSH key, so the job cannot install from that source until you "
            "give it one. An https URL or a path in the repository needs none."
        )
    if source.is_path:
        print_lines(
            f"The job takes {source.requirement} from the base branch, so land it there first."
        )
    if provider == "gitlab" and not ci.is_included_in_gitlab_pipeline(project):
        print_lines(
            "The job runs in merge request pipelines, which leave out jobs that have no rule for "
            f"them. Add this line under `include:` in {ci.GITLAB_PIPELINE}:"
        )
        _print_verbatim(ci.GITLAB_INCLUDE)
    _print_commit_command(result)


def _confirm_reviewers(plan: targets.CiPlan) -> None:
    must_ask = options.require_human(f"install {plan.provider}", yes=not plan.locked_entries)
    if plan.locked_entries:
        ids = format_truncated_list([entry.id for entry in plan.locked_entries], MAX_LISTED_IDS)
        print_lines((f"Adding a reviewer locks {ids} until a reviewer approves again.", "yellow"))
    if must_ask:
        options.confirm(f"Add {_format_reviewers(plan)} to the reviewers?")


def _report_reviewers(plan: targets.CiPlan) -> None:
    print_lines(
        f"Added {_format_reviewers(plan)} to the reviewers in {CONFIG_FILE}: with none, the job "
        "would accept anyone's approval of their own branch. Now only a reviewer's recorded "
        "approval counts. Add teammates with `contracts reviewers add EMAIL`."
    )
    if not plan.old_config.root.get("approve_in_client"):
        print_lines(
            "Set `approve_in_client: true`, so that reviewers can still approve in the dialog."
        )


def _format_reviewers(plan: targets.CiPlan) -> str:
    return ", ".join(
        email + "".join(f" (in {group}, for require_approval_by)" for group in fields["groups"])
        for email, fields in plan.new_config.reviewers.items()
    )


@click.command(epilog=format_examples("uninstall", "uninstall git"))
@target
def uninstall(target: str) -> None:
    """Remove the gate from a client, git or CI. The registry stays.

    For git, that is both the pre-commit check and the merge driver.
    """
    if options.require_human("uninstall"):
        options.confirm(f"Remove the gate from {target}?")
    project = Project.find_nearest() or find_project_without_manifest() or Project.require_current()
    result = targets.uninstall_target(project, target)
    _print_changed_paths(project, result, "Removed the gate from")
    if result.remaining_caller:
        name = _to_worktree_path(project, result.remaining_caller)
        print_lines(
            f"{name} still runs `contracts check`. It is yours, so remove that line yourself."
        )
    elif not result.changed_paths:
        print_lines(f"The gate is not installed in {target}.")
    _print_commit_command(result)
    if result.changed_paths and target in clients.INSTALLABLE_CLIENTS:
        print_lines("Restart any session that is running: it may keep its hooks until then.")


def _to_worktree_path(project: Project, path: str) -> str:
    return path.removeprefix(project.repository.worktree_root + "/")


def _print_changed_paths(project: Project, result: targets.InstallResult, verb: str) -> None:
    print_lines(*(f"{verb} {_to_worktree_path(project, path)}" for path in result.changed_paths))


def _print_manual_step(step: ManualStep) -> None:
    print_lines(
        f"The commit check is not installed: {step.reason}. Add this line to {step.location}:"
    )
    _print_verbatim(step.line)
    print_lines("Then run `contracts install git` again, which confirms it.")


def _print_commit_command(result: targets.InstallResult) -> None:
    if result.commit_command:
        print_lines("Next: commit that, so that teammates get the same.")
        _print_verbatim(result.commit_command)


def _print_verbatim(line: str) -> None:
    """Print `line` without wrapping, so that it can be pasted."""
    click.echo("    " + escape_unprintable(line))


@click.command(
    epilog='\b\nExample:\n  eval "$(contracts completion bash)"\n'
    "  contracts completion fish | source"
)
@click.argument("shell", type=Choice(("bash", "zsh", "fish")))
@click.pass_context
def completion(ctx: click.Context, shell: str) -> None:
    """Print a shell's completion script, which completes ids too."""
    completer = get_completion_class(shell)
    assert completer
    click.echo(completer(ctx.find_root().command, {}, "contracts", "_CONTRACTS_COMPLETE").source())
