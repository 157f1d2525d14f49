"""A real Gitea on loopback. CONTRACTS_GITEA names its executable."""

import base64
import json
import os
import pwd
import shutil
import socket
import subprocess
import time
from pathlib import Path
from urllib.error import HTTPError, URLError
from urllib.request import Request, urlopen

from tests.support.pull_requests import EMAILS

PASSWORD = "test-password"
TIMEOUT_SECONDS = 60


def wait_until(predicate):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not predicate():
        assert time.monotonic() < deadline, f"timeout after {TIMEOUT_SECONDS} s"
        time.sleep(0.1)


class GiteaServer:
    def __init__(self, directory):
        # Gitea refuses to run as root, and another user may not be able to read the checkout.
        user = pwd.getpwnam("nobody") if os.getuid() == 0 else pwd.getpwuid(os.getuid())
        executable = shutil.copy(os.environ["CONTRACTS_GITEA"], f"{directory}/gitea")
        with socket.create_server(("127.0.0.1", 0)) as listener:
            port = listener.getsockname()[1]
        self.address = f"127.0.0.1:{port}"
        config = Path(directory, "gitea.ini")
        template = Path(__file__).with_name("gitea.ini").read_text()
        config.write_text(template.format(user=user.pw_name, directory=directory, port=port))
        env = {"PATH": os.defpath, "HOME": directory, "USER": user.pw_name}
        options = {"cwd": directory, "env": env}
        if os.getuid() == 0:
            options |= {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
            for path in (directory, config):
                os.chown(path, user.pw_uid, user.pw_gid)
        command = [executable, "--config", str(config)]
        subprocess.run([*command, "migrate"], check=True, **options)
        account = ["--username=root", "--email=root@example.com", f"--password={PASSWORD}"]
        create = ["admin", "user", "create", "--admin", "--must-change-password=false", *account]
        subprocess.run([*command, *create], check=True, **options)
        self._process = subprocess.Popen([*command, "web"], **options)

    def create_accounts(self):
        wait_until(self._is_listening)
        for login, email in (EMAILS | {"renovate": "renovate@example.com"}).items():
            fields = {"username": login, "email": email, "password": PASSWORD}
            self.call_api("root", "POST", "/admin/users", **fields, must_change_password=False)
        scopes = ["read:repository", "read:issue", "read:user"]
        created = self.call_api("dev", "POST", "/users/dev/tokens", name="ci", scopes=scopes)
        self.token = created["sha1"]

    def call_api(self, login, method, path, **fields):
        credentials = base64.b64encode(f"{login}:{PASSWORD}".encode()).decode()
        headers = {"Authorization": f"Basic {credentials}", "Content-Type": "application/json"}
        data = None if method == "GET" else json.dumps(fields).encode()
        request = Request(f"http://{self.address}/api/v1{path}", data, headers, method=method)
        with urlopen(request, timeout=TIMEOUT_SECONDS) as response:
            return json.loads(response.read() or "null")

    def get_clone_url(self, login, name):
        return f"http://{login}:{PASSWORD}@{self.address}/{login}/{name}.git"

    def stop(self):
        self._process.kill()
        self._process.wait()

    def _is_listening(self):
        assert self._process.poll() is None, "Gitea exited"
        try:
            return self.call_api("root", "GET", "/version")
        except URLError:
            return False


class GiteaRepository:
    def __init__(self, server, name):
        self.server, self.name, self.path = server, name, f"/repos/dev/{name}"
        server.call_api("dev", "POST", "/user/repos", name=name, default_branch="main")
        self.url = server.get_clone_url("dev", name)
        self.env = {
            "GITHUB_API_URL": f"http://{server.address}/api/v1",
            "GITHUB_REPOSITORY": f"dev/{name}",
            "GITHUB_TOKEN": server.token,
        }

    def open_pull_request(self, login, branch, base):
        fields = {"title": "A change", "head": branch, "base": base}
        return self._retry_call(login, "POST", "/pulls", **fields)["number"]

    def submit_review(self, number, login, state="APPROVED"):
        path = f"{self.path}/pulls/{number}/reviews"
        return self.server.call_api(login, "POST", path, event=state, body="A review")

    def wait_for_head(self, number, commit_id):
        path = f"{self.path}/git/refs/pull/{number}/head"
        wait_until(lambda: commit_id in json.dumps(self.server.call_api("dev", "GET", path)))

    def merge_pull_request(self, number, style):
        path = f"/pulls/{number}/merge"
        self._retry_call("dev", "POST", path, Do=style, delete_branch_after_merge=True)

    def _retry_call(self, login, method, path, **fields):
        """Gitea processes a push in the background, and answers 404 or 405 until then."""
        results = []

        def try_call():
            try:
                results.append(self.server.call_api(login, method, self.path + path, **fields))
            except HTTPError as error:
                assert error.code in (404, 405), error.read()
            return results

        wait_until(try_call)
        return results[0]
