"""A fix as a patch that survives being shown in a comment."""

from __future__ import annotations

from prj_core.mirror import Mirror
from prj_core.text import printable

LONGEST_PATCH = 30_000  # what the verdict shows uncut


def patch_for_comment(mirror: Mirror, head: str, commit: str) -> str:
    """A comment loses carriage returns and bytes that are not UTF-8, so a file with those goes in git's binary form."""
    parts = []
    for file in mirror.diff(head, commit):
        text = mirror.diff_text(head, commit, paths=[file.path])
        if printable(text) != text or "<!-- prj:" in text:
            as_binary = {"GIT_CONFIG_PARAMETERS": "'core.bigFileThreshold=1'"}
            options = ("-r", "-p", "--binary", "--src-prefix=a/", "--dst-prefix=b/")
            text = mirror.run("diff-tree", *options, head, commit, "--", file.path, env=as_binary).stdout.decode(
                errors="replace"
            )
        parts.append(text)
    patch = "".join(parts)
    return (
        f"{patch}-- \n" if patch.endswith("\n\n") else patch
    )  # git needs the blank line, which a code block would drop
