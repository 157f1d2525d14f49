"""The effects of common file-writing programs. The check afterwards detects all others."""

import os
lazy from collections.abc import Callable
lazy from typing import Literal

from gate import git
from gate.hook.shell.predict.words import UNKNOWN
lazy from gate.hook.shell.predict.arguments import Arguments

# A write goes through a symlink; the others act on the link itself.
type EffectKind = Literal["write", "replace", "delete", "restore"]

MAX_COPIED_COUNT = 2000


class Effect:
    """An operation on one absolute path."""

    def __init__(self, kind: EffectKind, path: str) -> None:
        self.kind = kind
        self.path = path


def _build_effects(kind: EffectKind, names: list[str], args: Arguments) -> list[Effect]:
    return [Effect(kind, args.resolve_path(name)) for name in names if name != "-"]


def _predict_write(args: Arguments) -> list[Effect]:
    return _build_effects("write", args.operands, args)


def _predict_touch(args: Arguments) -> list[Effect]:
    """Touching a file that exists changes only its time, as to force a rebuild."""
    if args.has_option("-c --no-create"):
        return []
    return [effect for effect in _predict_write(args) if not os.path.exists(effect.path)]


def _predict_delete(args: Arguments) -> list[Effect]:
    return _build_effects("delete", args.operands, args)


def _predict_output(args: Arguments) -> list[Effect]:
    if args.has_option("--output-dir"):
        return []
    return _build_effects("write", args.get_values("-o --output"), args)


def _predict_wget(args: Arguments) -> list[Effect]:
    return _build_effects("write", args.get_values("-O --output-document"), args)


def _predict_dd(args: Arguments) -> list[Effect]:
    names = [word.removeprefix("of=") for word in args.operands if word.startswith("of=")]
    return _build_effects("write", names, args)


def _predict_in_place(args: Arguments) -> list[Effect]:
    if not args.has_option("-i --in-place"):
        return []
    files = [operand for operand in args.operands if operand]  # BSD sed's suffix may be empty
    if not args.has_option("-e --expression -f --file"):
        del files[:1]  # the script
    # Only an existing file can be edited. After BSD sed's `-i .bak`, `files` has the script too.
    return [e for e in _build_effects("write", files, args) if os.path.exists(e.path)]


def _predict_perl(args: Arguments) -> list[Effect]:
    if args.has_option("-E"):
        args.options["-e"] = ""
    return _predict_in_place(args)


def _predict_copy(args: Arguments, kind: EffectKind = "write") -> list[Effect]:
    effects = []
    for source, target in _pair_with_targets(args):
        if UNKNOWN not in source and os.path.isdir(source):
            effects += [Effect(kind, target + name) for name in _list_files(source)]
        elif os.path.isfile(target) or not _may_be_directory(source, args):
            effects.append(Effect(kind, target))
    return effects


def _may_be_directory(source: str, args: Arguments) -> bool:
    """Return whether `source` does not exist yet and may be a directory."""
    if UNKNOWN not in source and os.path.exists(source):
        return False
    return args.is_directory(source) or args.has_option("-r -R -a --recursive --archive")


def _predict_install(args: Arguments) -> list[Effect]:
    if args.has_option("-d"):
        return []
    return _predict_copy(args)


def _predict_link(args: Arguments) -> list[Effect]:
    return [Effect("replace", target) for _, target in _pair_with_targets(args)]


def _predict_move(args: Arguments) -> list[Effect]:
    deletions = [Effect("delete", source) for source, _ in _pair_with_targets(args)]
    return deletions + _predict_copy(args, "replace")


def _pair_with_targets(args: Arguments) -> list[tuple[str, str]]:
    """Return each source of a copy, move or link with its target path."""
    directories = args.get_values("-t --target-directory")
    operands = args.operands + directories[:1]
    if len(operands) < 2:
        return []
    sources, target = operands[:-1], args.resolve_path(operands[-1])
    is_directory = (
        directories or len(sources) > 1 or target.endswith("/") or args.is_directory(target)
    )
    replaces_link = args.has_option("-n -h --no-dereference") and os.path.islink(target)
    if not is_directory or replaces_link or args.has_option("-T --no-target-directory"):
        return [(args.resolve_path(sources[0]), target)]
    return [
        (args.resolve_path(source), os.path.join(target, os.path.basename(source.rstrip("/"))))
        for source in sources
    ]


def _list_files(directory: str) -> list[str]:
    paths: list[str] = []
    for parent, _, names in os.walk(directory):
        paths += [f"{parent[len(directory) :]}/{name}" for name in names]
        if len(paths) > MAX_COPIED_COUNT:
            break
    return paths


def _predict_git_rm(args: Arguments) -> list[Effect]:
    if args.has_option("-n --dry-run --cached"):
        return []
    return _predict_delete(args)


def _predict_git_mv(args: Arguments) -> list[Effect]:
    if args.has_option("-n --dry-run"):
        return []
    return _predict_move(args)


def _predict_git_checkout(args: Arguments) -> list[Effect]:
    if args.separator == 0:
        return []
    return _predict_restore(
        args.operands[:1], args.operands[1:], args, args.has_option("--no-overlay")
    )


def _predict_git_restore(args: Arguments) -> list[Effect]:
    if args.has_option("-S --staged") and not args.has_option("-W --worktree"):
        return []
    return _predict_restore(
        args.get_values("-s --source"), args.operands, args, not args.has_option("--overlay")
    )


def _predict_restore(
    revision: list[str], paths: list[str], args: Arguments, deletes: bool
) -> list[Effect]:
    """Return the files that restoring `paths` from `revision` makes differ from HEAD.

    With `deletes`, the command also removes the files that `revision` lacks.
    """
    if not revision or not paths or UNKNOWN in "".join([*revision, *paths, args.cwd]):
        return []
    options = ["-z", "--name-only", "--no-renames", "--relative"]
    if not deletes:
        options.append("--diff-filter=d")
    commits = ("--end-of-options", "HEAD", revision[0] + "^{commit}")
    try:
        names = git.read_output(args.cwd, "diff", *options, *commits, "--", *paths)
    except git.GitError:  # the operand is a path, or the command itself will fail
        return []
    return _build_effects("restore", names.split("\0")[:-1], args)


# For each command: the options that take a value, and the function that predicts its effects.
WRITERS: dict[str, tuple[str, Callable[[Arguments], list[Effect]]]] = {
    "tee": ("", _predict_write),
    "touch": ("-d -r -t --date --reference", _predict_touch),
    "truncate": ("-s -r --size --reference", _predict_write),
    "dd": ("", _predict_dd),
    "sed": ("-e -f -l -i* --expression --file", _predict_in_place),
    "perl": ("-e -E -I -M -m -i* -F* -C* -x*", _predict_perl),
    "sort": ("-o -k -t -S -T --output", _predict_output),
    "curl": ("-o -H -X -d -u -A -w --output", _predict_output),
    "wget": ("-O --output-document", _predict_wget),
    "rm": ("", _predict_delete),
    "unlink": ("", _predict_delete),
    "cp": ("-t -S --target-directory", _predict_copy),
    "install": ("-t -m -o -g --target-directory", _predict_install),
    "ln": ("-t -S --target-directory", _predict_link),
    "mv": ("-t -S --target-directory", _predict_move),
    "git rm": ("", _predict_git_rm),
    "git mv": ("", _predict_git_mv),
    "git checkout": ("-b -B --orphan", _predict_git_checkout),
    "git restore": ("-s --source", _predict_git_restore),
}
WRITERS["gsed"] = WRITERS["sed"]
