"""Runs each setup step of the repository fixtures once per worker, and replays its changes."""

import os
import shutil
import stat
import subprocess


def list_paths(directory):
    """Return the paths below `directory`, each directory before its contents."""
    return [
        os.path.join(parent, name)
        for parent, directories, files in os.walk(directory)
        for name in directories + files
    ]


def get_state(directory):
    """Return a value that changes with the environment and with any file below `directory`."""
    env = {name: value for name, value in os.environ.items() if name != "PYTEST_CURRENT_TEST"}
    return env, {path: os.lstat(path).st_ctime_ns for path in list_paths(directory)}


def take_snapshot(root):
    """Return the mode, mtime and content of each path below `root`. A directory has only a mode."""
    snapshot = {}
    for path in list_paths(root):
        status = os.lstat(path)
        assert not stat.S_ISLNK(status.st_mode), path
        if stat.S_ISDIR(status.st_mode):
            snapshot[os.path.relpath(path, root)] = status.st_mode, None, None
            continue
        with open(path, "rb") as file:
            snapshot[os.path.relpath(path, root)] = status.st_mode, status.st_mtime_ns, file.read()
    return snapshot


def restore_snapshot(root, current, expected):
    """Change the files below `root` from the snapshot `current` to the snapshot `expected`."""
    os.makedirs(root, exist_ok=True)
    for name, item in reversed(current.items()):
        if expected.get(name) != item:
            (os.rmdir if stat.S_ISDIR(item[0]) else os.unlink)(f"{root}/{name}")
    for name, item in expected.items():
        if current.get(name) == item:
            continue
        path, (mode, mtime_ns, content) = f"{root}/{name}", item
        if content is None:
            os.mkdir(path, stat.S_IMODE(mode))
            continue
        with open(os.open(path, os.O_WRONLY | os.O_CREAT, stat.S_IMODE(mode)), "wb") as file:
            file.write(content)
        os.utime(path, ns=(mtime_ns, mtime_ns))


class SetupSteps:
    """The steps of one test. `snapshots` is shared by the tests of a worker."""

    def __init__(self, snapshots, test_directory):
        self._snapshots = snapshots
        self._step_names = ()
        self._test_directory = test_directory
        self._expected_state = get_state(test_directory)

    def apply_step(self, name, root, run_step):
        """Leave the repository at `root` as `run_step()` would.

        Once another fixture has changed a file or the environment, no snapshot applies.
        """
        if get_state(self._test_directory) != self._expected_state:
            run_step()
            return
        current = self._snapshots.get(self._step_names, {})
        self._step_names += (name,)
        if self._step_names not in self._snapshots:
            run_step()
            self._snapshots[self._step_names] = take_snapshot(root)
            # Restore it too, so that a test behaves the same whether or not it runs first.
            shutil.rmtree(root)
            current = {}
        restore_snapshot(root, current, self._snapshots[self._step_names])
        # A copy has new inodes and ctimes, which plumbing such as diff-index takes for changes.
        subprocess.run(["git", "update-index", "-q", "--refresh"], cwd=root, check=True)
        self._expected_state = get_state(self._test_directory)
