"""A team that works by pull request, on any forge that has the methods of `MockGitHub`."""

from tests.support.repository import ANA, BEN, CY, ORDERS

TOKEN = "secret-token-0123"
DEV = "dev@example.com"
EMAILS = {"ana": ANA, "ben": BEN, "cy": CY, "dev": DEV}
MERGE_STYLES = ["merge", "squash", "rebase"]


class Team:
    """Ana and Ben are reviewers with logins. `repository` is Dev's clone, and `runner` is CI's."""

    def __init__(self, repository, forge):
        self.repository, self.forge = repository, forge
        self.env = forge.env
        for login in ("ana", "ben"):
            repository.run("reviewers", "add", EMAILS[login], "--login", login, env=self.env)
        repository.set_git_user(DEV)
        repository.git("remote", "add", "origin", forge.url)
        self.push_main()
        self.runner = repository.clone("runner", "ci@example.com", install=False)
        self.runner.git("remote", "set-url", "origin", forge.url)

    def push_main(self):
        self.repository.git("push", "-q", "origin", "main")

    def pull_main(self):
        self.repository.git("checkout", "-q", "main")
        self.repository.git("pull", "-q", "--ff-only", "origin", "main")

    def commit_file(self, path=ORDERS, text="fixed\n"):
        self.repository.write(path, text)
        self.repository.commit(f"Write {text.strip()}")

    def start_branch(self, name="topic"):
        self.repository.git("checkout", "-qb", name, "main")

    def propose_design(self):
        self.repository.run("draft", "Orders", "--scope", "src/orders/**")
        self.repository.run("propose", "orders")

    def push_branch(self):
        self.repository.git("push", "-qf", "origin", "HEAD")

    def open_pull_request(self, login="dev", base="main"):
        self.push_branch()
        branch = self.repository.git("branch", "--show-current")
        return self.forge.open_pull_request(login, branch, base)

    def open_typo_fix(self, **options):
        self.start_branch()
        self.commit_file()
        return self.open_pull_request(**options)

    def check(self, number, *options, status=0, ref="head", env=None):
        self.runner.git("fetch", "-q", "origin", "+main:refs/remotes/origin/main")
        self.runner.git("fetch", "-q", "origin", f"refs/pull/{number}/{ref}")
        self.runner.git("checkout", "-q", "--detach", "FETCH_HEAD")
        arguments = ("--base", "origin/main", "--pull-request", str(number), *options)
        return self.runner.run("check", *arguments, status=status, env=self.env | (env or {}))

    def record(self, number, status=0):
        return self.repository.run(
            "record", "--pull-request", str(number), status=status, env=self.env
        )

    def merge_and_record(self, number, style="merge"):
        self.forge.merge_pull_request(number, style)
        self.pull_main()
        return self.record(number)

    def audit(self, status=0):
        """Return the outcome, approvers and via of each commit that changed a protected path."""
        rows = self.repository.run("audit", "--json", status=status).json
        return [(row["outcome"], row["approvers"], row["via"]) for row in rows]
