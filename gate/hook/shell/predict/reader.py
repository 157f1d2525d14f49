"""Walks a command's syntax tree in execution order, and collects its effects."""

import os

lazy from tree_sitter import Node

from gate.hook.shell.predict import grammar, words
from gate.hook.shell.predict.programs import Prediction, ProgramSimulator
from gate.hook.shell.predict.words import MAX_VALUE_LENGTH, UNKNOWN, get_text
from gate.hook.shell.predict.writers import Effect
lazy from gate.hook.shell.predict.words import Variables

type Redirects = tuple[Node, ...]

SUBSHELLS = ("subshell", "command_substitution", "process_substitution")
BRANCHES = ("if_statement", "case_statement", "while_statement", "for_statement")
OTHER_BRANCHES = ("else_clause", "elif_clause", "case_item")
WRITING_REDIRECTS = (">", ">>", ">|", "&>", "&>>", ">&")
MAX_SCRIPT_COUNT = 50  # `eval` within `eval` must not multiply the work


def predict_effects(command: str, cwd: str) -> Prediction:
    prediction = Prediction()
    try:
        _ScriptSimulator(prediction).simulate_script(
            command, {"PWD": cwd, "HOME": os.path.expanduser("~")}
        )
    except RecursionError:  # keep the effects that were found before the limit
        pass
    distinct = {(effect.kind, effect.path): effect for effect in prediction.effects}
    prediction.effects = [
        effect
        for effect in distinct.values()
        if UNKNOWN not in effect.path and not effect.path.startswith("/dev/")
    ]
    return prediction


class _ScriptSimulator:
    def __init__(self, prediction: Prediction) -> None:
        self._prediction = prediction
        self._programs = ProgramSimulator(prediction, self.simulate_script)
        self._script_count = 0

    def simulate_script(self, script: str, variables: Variables) -> None:
        self._script_count += 1
        if self._script_count > MAX_SCRIPT_COUNT:
            return
        root = grammar.parse_command(script.replace(UNKNOWN, "${_}"))
        if root:
            self._visit_node(root, variables)

    def _visit_node(self, node: Node, variables: Variables, redirects: Redirects = ()) -> None:
        """`redirects` follow `node`, and apply to its last command."""
        kind, children = node.type, node.named_children
        if node.next_sibling and node.next_sibling.type == "&":
            variables = dict(variables)
            self._prediction.runs_in_background = True
        if kind == "command":
            self._visit_command(node, variables, redirects)
        elif kind == "redirected_statement":
            body = node.child_by_field_name("body")
            all_redirects = (*(child for child in children if child != body), *redirects)
            if body:
                self._visit_node(body, variables, all_redirects)
            else:
                self._visit_redirects(all_redirects, variables, [])
        elif kind == "list" and _is_conditional_list(node):
            self._visit_node(children[0], variables)
            inner = dict(variables)
            self._visit_node(children[-1], inner, redirects)
            _invalidate_changed(variables, inner)
        elif kind in ("list", "pipeline", "negated_command"):
            for child in children[:-1]:
                self._visit_node(child, _get_scope(child, node, variables))
            self._visit_node(children[-1], _get_scope(children[-1], node, variables), redirects)
        elif kind == "function_definition":
            self._programs.functions.add(get_text(children[0]))
        else:
            self._visit_redirects(redirects, variables, [])
            self._visit_compound(node, variables)
            self._visit_heredoc_tails(redirects, variables)

    def _visit_compound(self, node: Node, variables: Variables) -> None:
        kind = node.type
        inner = variables
        if kind in SUBSHELLS or kind in BRANCHES:
            inner = dict(variables)
        if kind == "for_statement":
            inner[get_text(node.named_children[0])] = UNKNOWN
        for child in node.named_children:
            if child.type in OTHER_BRANCHES:
                self._visit_node(child, dict(variables))
            else:
                self._visit_node(child, inner)
        if kind in BRANCHES:
            _invalidate_changed(variables, inner)
        elif kind == "variable_assignment":
            variables[get_text(node.named_children[0])] = _get_assigned_value(node, variables)

    def _visit_redirects(self, redirects: Redirects, variables: Variables, argv: list[str]) -> str:
        """Record the output files, append trailing words to `argv`, and return any heredoc."""
        stdin = ""
        for node in redirects:
            if node.type == "heredoc_redirect":
                self._visit_redirects(
                    tuple(node.children_by_field_name("redirect")), variables, argv
                )
                stdin = "".join(get_text(c) for c in node.children if c.type == "heredoc_body")
            targets = node.children_by_field_name("destination")
            for target in targets:
                self._visit_node(target, dict(variables))
            for argument in targets[1:]:
                argv += words.expand_word(argument, variables)
            if targets and (
                name := _get_output_file(node, words.evaluate_word(targets[0], variables))
            ):
                path = os.path.join(variables["PWD"], name)
                if not _restores_from_head(argv, path):
                    self._prediction.effects.append(Effect("write", path))
        return stdin

    def _visit_heredoc_tails(self, redirects: Redirects, variables: Variables) -> None:
        """The grammar nests the rest of the line, `| tee x` or `&& y`, under the heredoc."""
        for node in redirects:
            if node.type == "heredoc_redirect":
                for child in node.named_children:
                    if not child.type.endswith("_redirect"):
                        self._visit_node(child, variables)

    def _visit_command(self, node: Node, variables: Variables, redirects: Redirects) -> None:
        argv: list[str] = []
        for child in node.named_children:
            if child.type.endswith("_redirect"):
                redirects = (child, *redirects)
                continue
            if child.type not in ("word", "raw_string"):
                self._visit_node(child, dict(variables))  # for the commands substituted into it
            if child.type != "variable_assignment":
                argv += words.expand_word(child, variables)
        stdin = self._visit_redirects(redirects, variables, argv)
        self._programs.simulate_command(argv, variables, stdin)
        self._visit_heredoc_tails(redirects, variables)


def _is_conditional_list(node: Node) -> bool:
    """Return whether `node` is `a || b` or `[ a ] && b`, whose right side may not run."""
    first, operator = node.children[:2]
    return operator.type == "||" or first.type == "test_command"


def _invalidate_changed(variables: Variables, in_branch: Variables) -> None:
    """Mark the variables that a branch assigned as UNKNOWN, since it may not have run."""
    changed = [name for name, value in in_branch.items() if variables.get(name) != value]
    variables.update(dict.fromkeys(changed, UNKNOWN))


def _get_scope(child: Node, parent: Node, variables: Variables) -> Variables:
    """Return the variables for `child`: a copy if it runs in a pipeline's subshell."""
    # In `cd a && b 2>&1 | c` the grammar wrongly puts the whole list into the pipe.
    body = child.child_by_field_name("body")
    if parent.type != "pipeline" or (body and body.type in ("list", "pipeline")):
        return variables
    return dict(variables)


def _get_assigned_value(assignment: Node, variables: Variables) -> str:
    node = assignment.child_by_field_name("value")
    if not node or assignment.children[1].type != "=":
        return UNKNOWN
    value = words.evaluate_word(node, variables)
    if len(value) >= MAX_VALUE_LENGTH:
        return UNKNOWN
    return value


def _get_output_file(redirect: Node, target: str) -> str:
    """Return `target`, or "" if `redirect` reads or only duplicates a descriptor."""
    operators = [child.type for child in redirect.children if child.type in WRITING_REDIRECTS]
    if not operators or (operators[0] == ">&" and not target.strip("-0123456789")):
        return ""
    return target


def _restores_from_head(argv: list[str], path: str) -> bool:
    """Return whether redirecting the output of `argv` to `path` restores it to HEAD."""
    if argv[:2] not in (["git", "show"], ["git", "cat-file"]) or not argv[-1].startswith("HEAD:"):
        return False
    return os.path.normpath(path).endswith("/" + os.path.normpath(argv[-1].removeprefix("HEAD:")))
