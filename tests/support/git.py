"""Real git, with an identity of its own."""

import subprocess


def git(folder, *arguments):
    options = ("user.name=t", "user.email=t@example.invalid", "protocol.file.allow=always")
    command = ["git", *(each for option in options for each in ("-c", option)), *arguments]
    return subprocess.check_output(command, cwd=folder, text=True, stderr=subprocess.DEVNULL)
