"""Claude Code's two dialogs, played against the real hook process."""

import json
import uuid

from tests.support.repository import CONFIG

ATTENDED = {"CLAUDECODE": "1", "CLAUDE_CODE_SESSION_ATTENDED": "1"}
UNATTENDED = {**ATTENDED, "CLAUDE_CODE_SESSION_ATTENDED": "0"}


class Dialog:
    """One call of a tool: `before` is the hook's answer as it opens."""

    def __init__(self, repository, tool, arguments, env=ATTENDED, **fields):
        self.repository = repository
        self.payload = {"tool_name": tool, "tool_use_id": uuid.uuid4().hex, **fields}
        opening = {**self.payload, "hook_event_name": "PreToolUse", "tool_input": arguments}
        self.before = repository.hook(opening, env=env)
        assert "is OFF" not in self.before.text, self.before.text

    @property
    def output(self):
        assert self.before.verdict == "ask", self.before.text
        return self.before.json["hookSpecificOutput"]

    @property
    def refusal(self):
        assert self.before.verdict == "block", self.before.text
        return self.before.err

    def close(self, arguments, response, env=ATTENDED, **fields):
        """Returns what the user and the agent are told."""
        payload = {**self.payload, "hook_event_name": "PostToolUse", **fields}
        after = self.repository.hook(
            {**payload, "tool_input": arguments, "tool_response": response}, env=env
        )
        assert after.status == 0 and "is OFF" not in after.text, after.text
        if not after.out:
            return ""
        assert after.json["systemMessage"] == after.json["hookSpecificOutput"]["additionalContext"]
        return after.json["systemMessage"]


def build_questions(*texts):
    options = [{"label": "Yes", "description": "y"}, {"label": "No", "description": "n"}]
    return [
        {"question": t, "header": "Gate", "options": options, "multiSelect": False} for t in texts
    ]


class Question(Dialog):
    def __init__(self, repository, *texts, answers=None, **options):
        arguments = {"questions": build_questions(*texts)}
        if answers:
            arguments["answers"] = answers
        super().__init__(repository, "AskUserQuestion", arguments, **options)

    @property
    def text(self):
        return "\n".join(self.parts)

    @property
    def parts(self):
        return [item["question"] for item in self.output["updatedInput"]["questions"]]

    def answer(self, label="Approve", text=None, part_label="Next", **options):
        texts = [text] if text else self.parts
        answers = dict.fromkeys(texts, part_label) | {texts[-1]: label}
        response = {"questions": build_questions(*texts), "answers": answers}
        if label is None:
            response.update(answers={}, afkTimeoutMs=60000)
        return self.close(response, response, **options)


class Plan(Dialog):
    def __init__(self, repository, text, **options):
        self.plan = text
        super().__init__(repository, "ExitPlanMode", {"plan": text}, **options)

    @property
    def text(self):
        assert self.output["updatedInput"] == {}  # without it the client does not show the reason
        return self.output["permissionDecisionReason"]

    def accept(self, on_disk=None, **options):
        return self.close({}, {"plan": on_disk or self.plan, "isAgent": False}, **options)

    def edit_and_accept(self, text):
        return self.close({"plan": text}, {"plan": text, "isAgent": False, "planWasEdited": True})


def count_commits(repository):
    return int(repository.git("rev-list", "--count", "HEAD"))


def list_status_codes(repository):
    lines = repository.sh("git status --porcelain --untracked-files=all").out.splitlines()
    return [line[:2] for line in lines]


def set_config(repository, **settings):
    lines = [
        line
        for line in repository.read(CONFIG).splitlines()
        if line.partition(":")[0] not in settings
    ]
    repository.write(
        CONFIG, "\n".join(lines + [f"{k}: {json.dumps(v)}" for k, v in settings.items()]) + "\n"
    )
    repository.commit()
