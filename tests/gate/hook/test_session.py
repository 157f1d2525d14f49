"""Concurrent hooks of one session share its state."""

from concurrent.futures import ThreadPoolExecutor

from gate.git import store
from tests.support.repository import ORDERS

AGENTS = [f"agent{number}" for number in range(6)]


def send_concurrently(repository, event, **arguments):
    def call(agent):
        payload = {"hook_event_name": event, "tool_name": "Bash", "agent_id": agent}
        tool_input = {"command": "./build", **arguments}
        return repository.hook({**payload, "tool_use_id": agent, "tool_input": tool_input})

    with ThreadPoolExecutor(len(AGENTS)) as pool:
        return list(pool.map(call, AGENTS))


def load_session_file(repository, name):
    (file,) = repository.root.glob(f".git/contracts/sessions/*/{name}")
    return store.load_value(str(file))


def test_concurrent_hooks_lose_no_violation(repository):
    send_concurrently(repository, "PreToolUse")
    repository.write(ORDERS, "changed\n")
    answers = send_concurrently(repository, "PostToolUse")
    message = [
        agent for agent, answer in zip(AGENTS, answers, strict=True) if ORDERS in answer.text
    ]
    (finding,) = load_session_file(repository, "violations").values()
    assert message and sorted(finding["notified"]) == message
    assert len(list(repository.root.glob(".git/contracts/kept/*"))) == 1


def test_concurrent_hooks_lose_no_background_command(repository):
    send_concurrently(repository, "PreToolUse", run_in_background=True)
    send_concurrently(repository, "PostToolUse", run_in_background=True)
    running, _ = load_session_file(repository, "background-commands")
    assert sorted(call["agent"] for call in running.values()) == AGENTS
