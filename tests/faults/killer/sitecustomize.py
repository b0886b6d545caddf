"""On the product's PYTHONPATH in the crash matrix: counts commits of state.json, and dies at one of them."""

import os
import signal

_replace = os.replace
_commits = 0


def _replace_or_die(source, target, **options):
    global _commits
    if not str(target).endswith("/state.json"):
        return _replace(source, target, **options)
    _commits += 1
    if os.environ.get("DIE_AT") == f"before {_commits}":
        os.kill(os.getpid(), signal.SIGKILL)
    _replace(source, target, **options)
    with open(os.environ["COMMIT_COUNT_FILE"], "w") as file:
        file.write(str(_commits))
    if os.environ.get("DIE_AT") == f"after {_commits}":
        os.kill(os.getpid(), signal.SIGKILL)
    return None


os.replace = _replace_or_die
