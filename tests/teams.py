"""A project whose repository has an origin, and a teammate with another clone of it."""

from repositories import WRITE, repository, sh


class Team:
    def __init__(self, project, command=WRITE, url=None, **settings):
        self.project, folder = project, project.root.parent
        self.origin, self.clone = folder / "origin.git", folder / "clone"
        repository(project, command, **{"remote": "origin", "poll_every": "100ms", **settings})
        if url is None:
            sh(folder, "git init -q --bare -b main origin.git")
        self.url = url or self.origin
        sh(project.root, f"git remote add origin {self.url} && git push -q -u origin main")
        sh(folder, f"git clone -q {self.url} clone")

    def pushes(self, script, branch="main", options=""):
        """The teammate commits what this does, and pushes. Returns the commit."""
        return sh(self.clone, self.pushing(script, branch, options))

    def pushing(self, script, branch="main", options=""):
        git = f"git -C {self.clone} -c user.name=Mate -c user.email=mate@example.com"
        return (
            f"{git} fetch -q && {git} checkout -q -B work origin/{branch} "
            f"&& (cd {self.clone} && {script}) && {git} add -A "
            f"&& {git} commit -q --allow-empty -m Theirs "
            f"&& {git} push -q {options} origin HEAD:{branch} && {git} rev-parse HEAD"
        )

    def git(self, words):
        """In the teammate's clone, freshly fetched."""
        return sh(self.clone, f"git fetch -q --prune && git {words}")

    def files(self, branch="main"):
        names = self.git(f"ls-tree -r --name-only origin/{branch}").split()
        return [name for name in names if not name.startswith("board/")]


def logged(project, action):
    entries = project.json("log", "--limit", 1000)
    return [entry["detail"] for entry in entries if entry["action"] == action]


def runs(project, task=1):
    return [run["kind"] for run in project.task(task)["runs"]]


def needs(project):
    return [(need["kind"], need["why"]) for need in project.json("status")["needs_you"]]
