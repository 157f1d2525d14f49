"""Run a real agent client, headless, against a scripted model.

    client = Codex(tmp_path)
    run = client.run(project, [client.write("src/a.py", "x\n"), client.shell("ls"), "Done."])
    assert "blocked" in run.results[0]

CONTRACTS_CLIENTS names the npm prefix where the clients in package.json are installed. Hooks come
from the project's own settings. A client inherits nothing from this process's environment. It runs
ordinary edits and commands unasked, but may still guard some files itself, so a test of a block
should look for the hook's own words.
"""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import threading
from dataclasses import dataclass
from pathlib import Path

from .mock_models import (
    Call,
    ChatModel,
    GenerateContentModel,
    MessagesModel,
    ResponsesModel,
    strings,
)

DUMMY_KEY = "not-a-real-key"
TIMEOUT_SECONDS = 120


@dataclass
class Transcript:
    returncode: int
    output: str  # stdout and stderr: what the user is shown
    results: list  # the text that each tool call returned to the model, in order
    requests: list  # the body of each request to the model

    def model_saw(self, text):
        """Whether the model was sent `text`. Its own earlier steps are sent back to it too."""
        return any(text in string for string in strings(self.requests))


def build_add_patch(path, text):
    lines = "".join(f"+{line}\n" for line in text.splitlines())
    return f"*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch\n"


def _find_repository(cwd):
    return next(
        (directory for directory in (cwd, *cwd.parents) if (directory / ".git").exists()), cwd
    )


def _write_file(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


@contextlib.contextmanager
def _start_process(argv, cwd, env, **streams):
    """Start a process. Its whole group is killed at the end of the block, or after TIMEOUT_SECONDS."""

    def kill():
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)

    with subprocess.Popen(argv, cwd=cwd, env=env, start_new_session=True, **streams) as process:
        watchdog = threading.Timer(TIMEOUT_SECONDS, kill)
        watchdog.start()
        try:
            yield process
        finally:
            watchdog.cancel()
            kill()


class Client:
    """Each run rewrites the client's user settings in `home`, and leaves the rest of it alone."""

    program = ""  # relative to node_modules, if two packages have a command called `name`

    def __init__(self, scratch, home=None):
        self.scratch = Path(scratch).resolve()
        self.home = Path(home).resolve() if home else self.scratch / "home"
        for directory in self.home, self.scratch / "tmp":
            directory.mkdir(parents=True, exist_ok=True)

    @classmethod
    def executable(cls):
        """The installed client, or None."""
        prefix = os.environ.get("CONTRACTS_CLIENTS")
        program = cls.program or f".bin/{cls.name}"
        return prefix and shutil.which(Path(prefix).resolve() / "node_modules" / program)

    @staticmethod
    def call(tool, /, **input):
        return Call(tool, input)

    def run(self, cwd, steps, *, extra_path=(), env=None, args=(), prompt="Go.", trust=True):
        """Play `steps` in one turn. `extra_path` is a directory or a list of them, put first on PATH.

        With `trust=False` the user has not accepted the project or its hooks.
        """
        if not self.executable():
            raise FileNotFoundError(f"{self.name} is not installed under $CONTRACTS_CLIENTS")
        cwd = Path(cwd).resolve()
        log = self.scratch / f"{self.name}.log"  # a pipe would wait for background commands
        with self.model(steps) as model, log.open("wb") as sink:
            env = {**self._environment(extra_path), **self._variables(model.url), **(env or {})}
            self._configure(model.url, cwd, env, trust)
            argv = [self.executable(), *self._arguments(prompt), *args]
            streams = {"stdin": subprocess.DEVNULL, "stdout": sink, "stderr": sink}
            with _start_process(argv, cwd, env, **streams) as process:
                returncode = process.wait()
        output = log.read_text(encoding="utf-8", errors="replace")
        if returncode == -signal.SIGKILL:
            raise TimeoutError(f"{self.name} did not finish:\n{output}")
        return Transcript(returncode, output, list(model.results.values()), model.requests)

    def _environment(self, extra_path):
        first = [extra_path] if isinstance(extra_path, str | Path) else extra_path
        tools = [Path(found).parent for found in map(shutil.which, ("node", "git")) if found]
        path = os.pathsep.join(dict.fromkeys(map(str, [*first, *tools, "/usr/bin", "/bin"])))
        return {
            "HOME": str(self.home),
            "TMPDIR": str(self.scratch / "tmp"),
            "PATH": path,
            "SHELL": "/bin/bash",
            "LANG": "C.UTF-8",
            "NO_COLOR": "1",
        }


class Claude(Client):
    name = "claude"
    model = MessagesModel

    def write(self, path, text):
        """Claude Code overwrites a file only after a `call("Read", file_path=path)`."""
        return self.call("Write", file_path=str(path), content=text)

    def shell(self, command):
        return self.call("Bash", command=command)

    def _variables(self, url):
        return {
            "ANTHROPIC_API_KEY": DUMMY_KEY,
            "ANTHROPIC_BASE_URL": url,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_TMPDIR": str(self.scratch / "tmp"),
            "DISABLE_AUTOUPDATER": "1",
        }

    def _configure(self, url, cwd, env, trust):
        projects = {str(cwd): {"hasTrustDialogAccepted": trust}}
        _write_file(self.home / ".claude.json", json.dumps({"projects": projects}))

    def _arguments(self, prompt):
        # Root may not bypass permissions, so the tools are allowed by name.
        return [
            *("--print", prompt, "--output-format=stream-json", "--verbose"),
            "--permission-mode=acceptEdits",
            "--allowedTools=Bash,Monitor,Read,Edit,Write,NotebookEdit",
        ]


class Codex(Client):
    name = "codex"
    model = ResponsesModel
    model_name = "gpt-5.5"  # calls its tools directly

    def write(self, path, text):
        return self.patch(build_add_patch(path, text))

    def patch(self, text):
        return Call("apply_patch", text)

    def shell(self, command, **options):
        # A login shell would reset PATH.
        return self.call("exec_command", cmd=command, login=False, **options)

    def _variables(self, url):
        return {"MOCK_API_KEY": DUMMY_KEY}

    def _configure(self, url, cwd, env, trust):
        config = self.home / ".codex" / "config.toml"
        text = CODEX_CONFIG.format(model=self.model_name, url=url)
        if trust:
            text += f'[projects.{_format_toml(_find_repository(cwd))}]\ntrust_level = "trusted"\n'
            _write_file(config, text)
            # What accepting each hook under /hooks stores.
            for hook in self._list_hooks(cwd, env):
                text += f"[hooks.state.{_format_toml(hook['key'])}]\n"
                text += f"trusted_hash = {_format_toml(hook['currentHash'])}\n"
        _write_file(config, text)

    def _list_hooks(self, cwd, env):
        """Ask Codex for each hook's key and hash, so as not to depend on how it makes them."""
        hello = {"clientInfo": {"name": "tests", "version": "0"}}
        messages = [
            {"id": 1, "method": "initialize", "params": hello},
            {"method": "initialized"},
            {"id": 2, "method": "hooks/list", "params": {"cwds": [str(cwd)]}},
        ]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
        with _start_process([self.executable(), "app-server"], cwd, env, **pipes) as server:
            print(*map(json.dumps, messages), sep="\n", file=server.stdin, flush=True)
            for reply in map(json.loads, server.stdout):
                if reply.get("id") == 2:
                    return reply["result"]["data"][0]["hooks"]
        raise RuntimeError("codex app-server ended without listing the hooks")

    def _arguments(self, prompt):
        return ["exec", prompt]


class CodexCodeMode(Codex):
    """Codex with a newer model, which reaches its tools only through JavaScript that it writes."""

    model_name = "gpt-6.3-astra"

    def patch(self, text):
        return self._script(super().patch(text))

    def shell(self, command, **options):
        return self._script(super().shell(command, **options))

    def _script(self, call):
        return Call("exec", f"text(await tools.{call.tool}({json.dumps(call.input)}))")


def _format_toml(value):
    return json.dumps(str(value), ensure_ascii=False)


# Codex's sandbox needs user namespaces, which a container may lack.
CODEX_CONFIG = """\
model = "{model}"
model_provider = "mock"
approval_policy = "never"
sandbox_mode = "danger-full-access"
check_for_update_on_startup = false
web_search = "disabled"
analytics.enabled = false
feedback.enabled = false
otel.metrics_exporter = "none"

[features]
apps = false
daemon_auto_start = false
daemon_updates = false
plugins = false
remote_plugin = false
unbounded_connection_retries = false

[model_providers.mock]
name = "mock"
base_url = "{url}/v1"
env_key = "MOCK_API_KEY"
request_max_retries = 0
stream_max_retries = 0

"""


class Gemini(Client):
    name = "gemini"
    model = GenerateContentModel

    def write(self, path, text):
        return self.call("write_file", file_path=str(path), content=text)

    def shell(self, command, **options):
        return self.call("run_shell_command", command=command, **options)

    def _variables(self, url):
        return {
            "GEMINI_API_KEY": DUMMY_KEY,
            "GOOGLE_GEMINI_BASE_URL": url,
            "GEMINI_CLI_NO_RELAUNCH": "1",  # saves starting node twice
        }

    def _configure(self, url, cwd, env, trust):
        settings = {
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            # Choosing a model, and watching for loops, would each ask a second model.
            "model": {"name": "gemini-2.5-pro", "disableLoopDetection": True},
        }
        directories = {str(cwd): "TRUST_FOLDER"} if trust else {}
        _write_file(self.home / ".gemini" / "settings.json", json.dumps(settings))
        _write_file(self.home / ".gemini" / "trustedFolders.json", json.dumps(directories))

    def _arguments(self, prompt):
        return ["--prompt", prompt, "--approval-mode=yolo"]


class Copilot(Client):
    name = "copilot"
    model = ChatModel
    model_name = "claude-sonnet-4.5"  # which gets `create` and `edit`

    def write(self, path, text):
        return self.call("create", path=str(path), file_text=text)

    def shell(self, command, **options):
        return self.call("bash", command=command, description="Run it", **options)

    def _variables(self, url):
        return {
            "COPILOT_OFFLINE": "true",
            "COPILOT_AUTO_UPDATE": "false",
            "COPILOT_PROVIDER_BASE_URL": f"{url}/v1",
            "COPILOT_PROVIDER_API_KEY": DUMMY_KEY,
            "COPILOT_MODEL": self.model_name,
        }

    def _configure(self, url, cwd, env, trust):
        directories = [str(_find_repository(cwd))] if trust else []
        _write_file(
            self.home / ".copilot" / "config.json", json.dumps({"trustedFolders": directories})
        )

    def _arguments(self, prompt):
        return ["--prompt", prompt, "--allow-all-tools", "--allow-all-paths"]


class CopilotPatching(Copilot):
    """Copilot CLI with a model that edits by patches."""

    model = ResponsesModel
    model_name = "gpt-5.5"

    def write(self, path, text):
        return Call("apply_patch", build_add_patch(path, text))

    def _variables(self, url):
        return {**super()._variables(url), "COPILOT_PROVIDER_WIRE_API": "responses"}


class OpenCode(Client):
    name = "opencode"
    program = "opencode-ai/bin/opencode.exe"
    model = ChatModel
    model_name = "plain"

    def write(self, path, text):
        return self.call("write", filePath=str(path), content=text)

    def shell(self, command, **options):
        return self.call("bash", command=command, description="Run it", **options)

    def _variables(self, url):
        features = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")
        switches = {f"OPENCODE_DISABLE_{feature}": "1" for feature in features}
        return {**switches, "npm_config_offline": "true"}

    def _configure(self, url, cwd, env, trust):
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{url}/v1", "apiKey": DUMMY_KEY},
            "models": {self.model_name: {}},
        }
        config = {
            "provider": {"mock": provider},
            "model": f"mock/{self.model_name}",
            "permission": "allow",
            "share": "disabled",
        }
        _write_file(self.home / ".config/opencode/opencode.json", json.dumps(config))

    def _arguments(self, prompt):
        return ["run", prompt]


class OpenCodePatching(OpenCode):
    """OpenCode with a model that edits by patches."""

    model_name = "gpt-5.5"

    def write(self, path, text):
        return self.call("apply_patch", patchText=build_add_patch(path, text))


class OpenCode2(OpenCode):
    program = "@opencode/cli/bin/opencode.exe"

    def write(self, path, text):
        return self.call("write", path=str(path), content=text)

    def shell(self, command, **options):
        return self.call("shell", command=command, **options)

    def _arguments(self, prompt):
        return ["run", "--standalone", prompt]  # with no background service


class OpenCode2Patching(OpenCode2):
    model_name = "gpt-5.5"

    def write(self, path, text):
        return self.call("patch", patchText=build_add_patch(path, text))
