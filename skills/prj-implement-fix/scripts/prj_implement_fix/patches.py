"""A fix as a patch that survives being shown in a comment."""

from __future__ import annotations

from tempfile import NamedTemporaryFile

from prj_core.git.mirror import Mirror
from prj_core.text import printable

LONGEST_PATCH = 30_000  # the longest that the verdict comment shows in full


def patch_for_comment(mirror: Mirror, head: str, commit: str) -> str:
    """Returns the fix as a patch. A file whose bytes a comment would alter, such as CRs, is in git's binary form."""
    parts = []
    for file in mirror.diff(head, commit):
        text = mirror.diff_text(head, commit, paths=[file.path])
        if printable(text) != text or "<!-- prj:" in text:
            text = _binary_patch(mirror, head, commit, file.path)
        parts.append(text)
    patch = "".join(parts)
    # git needs the last blank line, which a code block would drop.
    return f"{patch}-- \n" if patch.endswith("\n\n") else patch


def _binary_patch(mirror: Mirror, head: str, commit: str, path: str) -> str:
    with NamedTemporaryFile("w", prefix="prj-attributes-") as attributes:
        attributes.write("* -diff\n")
        attributes.flush()
        command = ("-c", f"core.attributesFile={attributes.name}", "diff-tree", "-r", "-p", "--binary")
        return mirror.run(*command, head, commit, "--", path).stdout.decode(errors="replace")
