"""Making a PR's files change together with its entry.

Files are written before state.json, and some of them, such as a claim's, determine what is due. So their old content
is saved first, and restored if the entry was never committed.
"""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from ..files import read_json, write_atomic
from ..queue.entries import PrEntry
from ..records import digest, write_json

Files = Mapping[str, str | bytes | None]  # None removes

_UNDO_FILE = "undo.json"


def write_files(folder: Path, files: Files) -> None:
    for name, content in files.items():
        if content is None:
            (folder / name).unlink(missing_ok=True)
        else:
            write_atomic(folder / name, content)


def write_undoably(pr_dir: Path, files: Files, before: PrEntry) -> None:
    """Saves an undo record, then writes the files. The caller must commit an entry with a new `files_id`."""
    changes = {
        name: {"old": _stored(pr_dir / name), "new": digest(_as_text(content))} for name, content in files.items()
    }
    write_json(pr_dir / _UNDO_FILE, {"files_id": before.progress.files_id, "changes": changes})
    write_files(pr_dir, files)


def confirm(pr_dir: Path, before: PrEntry) -> None:
    """After the commit, deletes the undo record if its `files_id` is empty, since that would match any new entry.

    Otherwise the record stays, in case state.json is restored from its backup.
    """
    if not before.progress.files_id:
        (pr_dir / _UNDO_FILE).unlink(missing_ok=True)


def undo_uncommitted(pr_dir: Path, entry: PrEntry) -> None:
    """Restores the files of an action that never committed, except any that someone has changed since."""
    record = read_json(pr_dir / _UNDO_FILE)
    if not record or record["files_id"] != entry.progress.files_id:
        return
    for name, change in record["changes"].items():
        if digest(_stored(pr_dir / name)) == change["new"]:
            write_files(pr_dir, {name: None if change["old"] is None else change["old"].encode("latin-1")})
    (pr_dir / _UNDO_FILE).unlink()


def _stored(path: Path) -> str | None:
    return _as_text(path.read_bytes()) if path.exists() else None


def _as_text(content: str | bytes | None) -> str | None:
    """Latin-1 carries any bytes through JSON."""
    data = content.encode(errors="replace") if isinstance(content, str) else content
    return None if data is None else data.decode("latin-1")
