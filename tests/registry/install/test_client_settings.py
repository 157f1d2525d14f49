"""Adding the gate's hooks to a user's JSON settings, and removing them."""

import json
import random
import re

import pytest

from registry.install.client_settings import add_gate_hooks, read_settings, remove_gate_hooks
from registry.workspace.errors import CommandError
from tests.support.repository import LAUNCHER

SETTINGS = ".claude/settings.json"
GEMINI_SETTINGS = ".gemini/settings.json"
EVENTS = ("PreToolUse", "Stop", "Notification", "SessionStart")
USER_HANDLER = {"type": "command", "command": 'lint "é" // ]}'}


def make_gate_groups(version, events=("PreToolUse", "Stop")):
    handler = {"type": "command", "command": f"sh {LAUNCHER} {version}"}
    return {event: {"hooks": [handler]} for event in events}


def generate_settings(rng, min_count):
    """Return settings whose `hooks` and events have at least `min_count` items each."""
    hooks = {
        event: [{"matcher": "Write", "hooks": [USER_HANDLER]}] * rng.randint(min_count, 2)
        for event in rng.sample(EVENTS, rng.randint(min_count, 3))
    }
    members = [("hooks", hooks), ("env", {"hooks": "{"}), ("a", [1.5, None, []]), ("b", {})]
    return dict(rng.sample(members, rng.randint(min_count, 4)))


def serialize(value, gap):
    """Return `value` as JSON, with `gap()` between any two tokens."""
    if isinstance(value, dict):
        items = [f'"{key}"{gap()}:{gap()}{serialize(item, gap)}' for key, item in value.items()]
        return "{" + (",".join(gap() + item + gap() for item in items) or gap()) + "}"
    if isinstance(value, list):
        items = [serialize(item, gap) for item in value]
        return "[" + (",".join(gap() + item + gap() for item in items) or gap()) + "]"
    return json.dumps(value, ensure_ascii=False)


def install(path, groups):
    path.write_bytes(add_gate_hooks(str(path), groups))


@pytest.mark.parametrize("name", [SETTINGS, GEMINI_SETTINGS])
def test_user_values_and_comments_survive_in_any_layout(uninitialized_repository, name):
    rng, path = random.Random(11), uninitialized_repository.root / name
    path.parent.mkdir()
    gaps = ["", "", " ", "\n", "\n  ", "\r\n\t", "\n\n    "]
    if name == GEMINI_SETTINGS:
        gaps += [' // note, "b" ]\n', " /* note { , */ "]
    for _ in range(100):
        value, choices = generate_settings(rng, 1), rng.sample(gaps, rng.randint(1, 4))
        text = serialize(value, lambda choices=choices: rng.choice(choices))
        encoding = rng.choice(["utf-8", "utf-8-sig", "utf-16"])
        path.write_bytes(text.encode(encoding))
        for groups in (make_gate_groups(1), make_gate_groups(2, rng.sample(EVENTS, 2))):
            install(path, groups)
            hooks = read_settings(str(path))["hooks"]
            for event in EVENTS:
                expected = list(value.get("hooks", {}).get(event, []))
                if event in groups:
                    expected.append(groups[event])
                assert hooks.get(event, []) == expected, text
            assert add_gate_hooks(str(path), groups) == path.read_bytes(), text
        path.write_bytes(remove_gate_hooks(str(path)))
        assert json.dumps(read_settings(str(path))) == json.dumps(value), text
        assert path.read_bytes().decode(encoding).count("note") == text.count("note")


@pytest.mark.parametrize("is_committed", [False, True])
def test_uninstall_restores_a_formatted_file_byte_for_byte(uninitialized_repository, is_committed):
    """A committed file may also have empty containers, and any layout."""
    rng, path = random.Random(12), uninitialized_repository.root / SETTINGS
    for _ in range(20):
        value = generate_settings(rng, 0 if is_committed else 1)
        indent = rng.choice([2, 4, "\t", *[None] * is_committed])
        text = json.dumps(value, indent=indent) + rng.choice(["", "\n"])
        text = text.replace("\n", rng.choice(["\n", "\r\n"]))
        original = text.encode(rng.choice(["utf-8", "utf-8-sig", "utf-16"]))
        uninitialized_repository.write(SETTINGS, original)
        if is_committed:
            uninitialized_repository.commit()
        install(path, make_gate_groups(1))
        assert remove_gate_hooks(str(path)) == original


@pytest.mark.parametrize("text", ["", "\n", "// mine", "/* mine */\n", "{ // mine\n}", "{}"])
def test_uninstall_restores_a_committed_file_without_settings(uninitialized_repository, text):
    uninitialized_repository.write(GEMINI_SETTINGS, text)
    uninitialized_repository.commit()
    path = uninitialized_repository.root / GEMINI_SETTINGS
    install(path, make_gate_groups(1))
    assert set(read_settings(str(path))["hooks"]) == {"PreToolUse", "Stop"}
    assert remove_gate_hooks(str(path)) == text.encode()


def test_uninstall_in_another_clone_restores_the_file_from_before_init(uninitialized_repository):
    user_group = '{ "matcher": "Bash", "hooks": [{ "type": "command", "command": "x" }] }'
    text = f'{{\n  "hooks": {{\n    "Stop": [],\n    "PreToolUse": [{user_group}]\n  }}\n}}'
    uninitialized_repository.write(SETTINGS, text)
    uninitialized_repository.commit()
    uninitialized_repository.run("init")
    assert user_group in uninitialized_repository.read(SETTINGS)
    assert uninitialized_repository.git("status", "--porcelain") == ""
    clone = uninitialized_repository.clone("other", "ben@example.com")
    clone.run("uninstall")
    assert clone.read(SETTINGS) == text
    assert [path.name for path in (clone.root / ".claude").iterdir()] == ["settings.json"]


def test_uninstall_keeps_later_changes(uninitialized_repository):
    uninitialized_repository.write(SETTINGS, "{}")
    uninitialized_repository.commit()
    path = uninitialized_repository.root / SETTINGS
    install(path, make_gate_groups(1))
    value = json.loads(path.read_text())
    value["hooks"]["Stop"][0]["hooks"].append(USER_HANDLER)
    value["hooks"]["PreToolUse"].append({"hooks": [USER_HANDLER]})
    path.write_text(json.dumps({**value, "model": "x"}, indent=2))
    hooks = {event: [{"hooks": [USER_HANDLER]}] for event in ("PreToolUse", "Stop")}
    expected = json.dumps({"hooks": hooks, "model": "x"}, indent=2)
    assert remove_gate_hooks(str(path)).decode() == expected


def test_uninstall_keeps_a_later_comment(uninitialized_repository):
    uninitialized_repository.write(GEMINI_SETTINGS, "{}")
    uninitialized_repository.commit()
    path = uninitialized_repository.root / GEMINI_SETTINGS
    install(path, make_gate_groups(1))
    uninitialized_repository.replace(GEMINI_SETTINGS, '"Stop": [', '"Stop": [ // gate')
    assert remove_gate_hooks(str(path)) == b"{\n  // gate\n}"


def test_upgrade_keeps_the_index_of_the_gate_group(tmp_path):
    old_group, user_group = make_gate_groups(1)["Stop"], {"hooks": [USER_HANDLER]}
    path = tmp_path / "settings.json"
    path.write_text(json.dumps({"hooks": {"Stop": [old_group, user_group, old_group]}}))
    groups = make_gate_groups(2, ["Stop"])
    install(path, groups)
    assert json.loads(path.read_text())["hooks"]["Stop"] == [groups["Stop"], user_group]


def test_install_keeps_both_values_of_a_duplicate_key(tmp_path):
    path = tmp_path / "settings.json"
    path.write_text('{"a": 1.50, "a": 2}')
    install(path, make_gate_groups(1))
    assert re.findall('"a": (.*),', path.read_text()) == ["1.50", "2"]


@pytest.mark.parametrize(
    "text",
    [
        "{",
        "[]",
        '{"hooks": []}',
        '{"hooks": {"Stop": {}}}',
        '{"a": 1,}',
        '{"hooks": {}, "hooks": {}}',
    ],
)
def test_malformed_settings_are_rejected(tmp_path, text):
    (tmp_path / "settings.json").write_text(text)
    with pytest.raises(CommandError, match="not valid settings"):
        add_gate_hooks(str(tmp_path / "settings.json"), make_gate_groups(1))
