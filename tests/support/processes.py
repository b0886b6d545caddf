import subprocess
import time


def running_with(program, *arguments):
    """Whether a process with exactly this command line exists."""
    listing = subprocess.run(["ps", "-A", "-ww", "-o", "args="], capture_output=True, text=True, check=True).stdout
    return " ".join([program, *arguments]) in listing.splitlines()


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)
