"""A mock of GitHub's REST API on loopback, over a real bare repository."""

import contextlib
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from gate.core.text import format_timestamp
from tests.support.pull_requests import TOKEN

MAX_LISTED_COMMIT_COUNT = 250


class LoopbackServer:
    """`respond(path, query, headers)` returns a status, headers and a JSON value or bytes."""

    def __init__(self, respond):
        requests = self.requests = []

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                requests.append((self.path, self.headers.get("Authorization")))
                url = urlsplit(self.path)
                status, headers, body = respond(url.path, parse_qs(url.query), self.headers)
                self.send_response(status)
                for name, value in headers.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

            def handle(self):
                with contextlib.suppress(ConnectionError):  # the client has timed out
                    super().handle()

            def log_message(self, *args):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()


class MockGitHub:
    def __init__(self, repository):
        self.url = str(repository.root.parent / "forge.git")
        repository.git("init", "-q", "--bare", "-b", "main", self.url)
        self._clone = repository.clone("forge", "noreply@github.com", install=False)
        self._clone.git("remote", "set-url", "origin", self.url)
        self.account_ids = {"ana": 1, "ben": 2, "cy": 3, "dev": 4, "dependabot[bot]": 5}
        self.account_ids_by_email = {}
        self.pull_requests = {}
        self.error_response = None  # replaces each response about reviews
        self.server = LoopbackServer(self._respond)
        self.env = {
            "GITHUB_API_URL": self.server.url,
            "GITHUB_REPOSITORY": "acme/shop",
            "GITHUB_TOKEN": TOKEN,
        }
        self._clock = int(time.time()) - 1000

    def open_pull_request(self, login, branch, base):
        number = len(self.pull_requests) + 1
        fields = {"login": login, "branch": branch, "base": base, "merge_id": None}
        self.pull_requests[number] = fields | {"reviews": [], "timeline": []}
        self.update_refs(number)
        return number

    def update_refs(self, number):
        """Set `refs/pull/N/head` and the test merge `refs/pull/N/merge`, as after a push."""
        pull, clone = self.pull_requests[number], self._clone
        clone.git("fetch", "-q", "origin")
        head, base = f"origin/{pull['branch']}", f"origin/{pull['base']}"
        pull["head_id"], pull["commits"] = clone.git("rev-parse", head), []
        log = clone.git("log", "--reverse", "--format=%H %ae %ce", f"{base}..{head}")
        pull["commits"] = [line.split() for line in log.splitlines()]
        clone.sh(
            f"git checkout -q --detach {base} && git merge -q --no-ff -m Test {head} && "
            f"git push -qf origin HEAD:refs/pull/{number}/merge {head}:refs/pull/{number}/head"
        )

    def submit_review(self, number, login, state="APPROVED"):
        pull = self.pull_requests[number]
        review = {"id": number * 1000 + len(pull["reviews"]), "state": state}
        review |= {"user": self._get_user(login), "commit_id": pull["head_id"]}
        if state != "PENDING":
            review["submitted_at"] = self._advance_clock()
        pull["reviews"].append(review)
        return review

    def change_base(self, number, base):
        pull = self.pull_requests[number]
        pull["base"] = base
        pull["timeline"].append({"event": "base_ref_changed", "created_at": self._advance_clock()})
        self.update_refs(number)

    def merge_pull_request(self, number, style):
        pull, clone = self.pull_requests[number], self._clone
        head, base = pull["head_id"], f"origin/{pull['base']}"
        command = {
            "merge": f"git merge -q --no-ff -m Merge {head}",
            "squash": f"git merge -q --squash {head} && git commit -qm Squash",
            "rebase": f"git rebase -q --force-rebase --no-keep-empty {base} {head}",
        }[style]
        clone.sh(
            f"git fetch -q origin && git checkout -q --detach {base} && {command} && "
            f"git push -q origin HEAD:{pull['base']} :{pull['branch']}"
        )
        pull["merge_id"] = clone.git("rev-parse", "HEAD")

    def _advance_clock(self):
        self._clock += 1
        return format_timestamp(self._clock)

    def _get_user(self, login):
        return {"login": login, "id": self.account_ids[login]}

    def _respond(self, path, query, headers):
        if headers.get("Authorization") != f"Bearer {TOKEN}":
            return 401, {}, {"message": "Bad credentials"}
        if self.error_response and path.endswith("/reviews"):
            return self.error_response
        match path.split("/")[1:]:
            case ["users", login] if login in self.account_ids:
                return 200, {}, self._get_user(login)
            case ["repos", "acme", "shop", "pulls" | "issues", number, *rest] if (
                pull := self.pull_requests.get(int(number))
            ):
                if not rest:
                    return 200, {}, self._format_pull_request(pull)
                items = self._format_commits(pull) if rest == ["commits"] else pull[rest[0]]
                size, page = int(query["per_page"][0]), int(query["page"][0])
                return 200, {}, items[(page - 1) * size : page * size]
        return 404, {}, {"message": "Not Found"}

    def _format_pull_request(self, pull):
        return {
            "user": self._get_user(pull["login"]),
            "head": {"sha": pull["head_id"]},
            "merged": bool(pull["merge_id"]),
            "merge_commit_sha": pull["merge_id"] or "f" * 40,
            "commits": len(pull["commits"]),
        }

    def _format_commits(self, pull):
        commits = []
        for commit_id, *emails in pull["commits"][:MAX_LISTED_COMMIT_COUNT]:
            item = {"sha": commit_id, "commit": {}}
            for role, email in zip(("author", "committer"), emails, strict=True):
                account_id = self.account_ids_by_email.get(email)
                item["commit"][role], item[role] = (
                    {"email": email},
                    account_id and {"id": account_id},
                )
            commits.append(item)
        return commits
