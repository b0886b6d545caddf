import subprocess
import time


def _command_lines():
    return subprocess.run(
        ["ps", "-A", "-ww", "-o", "args="], capture_output=True, text=True, check=True
    ).stdout.splitlines()


def running_with(program, *arguments):
    return " ".join([program, *arguments]) in _command_lines()


def mentioning(folder):
    return [line for line in _command_lines() if f"{folder}/" in line]


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)
