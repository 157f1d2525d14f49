"""A replacement for subprocess, whose import costs more than the hook may spend."""

import os
lazy from select import select
lazy from signal import SIGTERM

CHUNK_BYTES = 1 << 16


class Process:
    """A child process with three pipes. It starts when this object is created."""

    def __init__(self, argv: list[str], **variables: str) -> None:
        """`variables` are added to the environment."""
        child_stdin, self._stdin = os.pipe()
        self._stdout, child_stdout = os.pipe()
        self._stderr, child_stderr = os.pipe()
        child_fds = (child_stdin, child_stdout, child_stderr)
        actions = [(os.POSIX_SPAWN_DUP2, fd, target) for target, fd in enumerate(child_fds)]
        try:
            self._pid = os.posix_spawnp(
                argv[0], argv, {**os.environ, **variables}, file_actions=actions
            )
        finally:
            for fd in child_fds:
                os.close(fd)
        os.set_blocking(self._stdin, False)
        self._readable = [self._stdout, self._stderr]
        self._unsent = memoryview(b"")
        self._closes_stdin = False
        self._error_output = b""

    def send_input(self, data: bytes) -> None:
        """Queue `data` for stdin. `read_chunk` writes it, so that neither side can block."""
        self._unsent = memoryview(bytes(self._unsent) + data)

    def read_chunk(self) -> bytes:
        """Return the next bytes of stdout, or b"" once stdout and stderr have ended."""
        while self._readable:
            self._write_input()
            writable = [self._stdin] if self._unsent else []
            for fd in select(self._readable, writable, [])[0]:
                chunk = os.read(fd, CHUNK_BYTES)
                if not chunk:
                    self._readable.remove(fd)
                    os.close(fd)
                elif fd == self._stdout:
                    return chunk
                else:
                    self._error_output += chunk
        return b""

    def finish(self, stdin: bytes = b"") -> tuple[int, bytes, bytes]:
        """Send `stdin`, and return the exit status, the unread stdout, and stderr."""
        self.send_input(stdin)
        self._closes_stdin = True
        self._write_input()
        output = b"".join(iter(self.read_chunk, b""))
        status = os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])
        return status, output, self._error_output

    def terminate(self) -> None:
        os.kill(self._pid, SIGTERM)
        self.finish()

    def _write_input(self) -> None:
        try:
            if self._unsent:
                self._unsent = self._unsent[os.write(self._stdin, self._unsent) :]
        except BlockingIOError:
            return
        except BrokenPipeError:
            self._unsent = self._unsent[:0]
        if self._closes_stdin and not self._unsent:
            self._closes_stdin = False
            os.close(self._stdin)
