"""Runs the command, and at its Nth step that touches the disk kills it or fills the disk."""

import errno
import os
import signal
import sys

import registry.main

mode, remaining = sys.argv.pop(1), int(sys.argv.pop(1))


def count_write(event, args):
    global remaining
    writes = event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR) and "/dev/" not in str(args[0])
    if writes or (mode == "kill" and event in ("os.rename", "os.remove", "os.utime")):
        remaining -= 1
        if remaining < 0:
            print("interrupted", flush=True)
            if mode == "kill":
                os.kill(os.getpid(), signal.SIGKILL)
            raise OSError(errno.ENOSPC, "No space left on device")


sys.dont_write_bytecode = True
sys.addaudithook(count_write)
registry.main.main()
