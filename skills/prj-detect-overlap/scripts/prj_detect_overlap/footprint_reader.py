"""Reads many PRs' footprints from the mirror in a few git calls."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence

from prj_core.errors import Deferred, PrjError
from prj_core.git.changes import pull_ref
from prj_core.git.diffs import FileDiff, parse_diff
from prj_core.git.mirror import Mirror, MissingRef
from prj_core.text import templates

from .footprints import MOST_FILES, Fingerprint, Footprint, Touched, take_footprint

_BATCH = 100
_CONTEXT = 3
_MOST_COMMITS = 250
_BLOB_BYTES = 1 << 20  # a larger file counts as binary
_PR_BYTES, _BATCH_BYTES = 8 << 20, 32 << 20  # of the files that are compared
_DIFF_TREE = ("diff-tree", "--stdin", "--always", "-r")
_PATCH_FORMAT = ("-p", "-M", "--no-ext-diff", "--no-textconv", "--no-color", "--src-prefix=a/", "--dst-prefix=b/")  # fmt: skip
_COMMIT_LINE = re.compile(r"^([0-9a-f]{40,64})\n", re.MULTILINE)


def fetch_and_read(mirror: Mirror, base_ref: str, tip: str | None, heads: Mapping[int, str]) -> dict[str, Fingerprint]:
    """Returns the fingerprints by head, for PRs on one base branch. PRs that cannot be fetched are left out."""
    if not base_ref:
        return {}
    branch = f"refs/heads/{base_ref}"
    wanted = {pull_ref(number): head for number, head in heads.items() if head}
    present = _fetched(mirror, wanted | {branch: tip or branch})
    base = present.get(tip or branch)
    return read_footprints(mirror, base, [head for head in heads.values() if head in present]) if base else {}


def read_footprints(mirror: Mirror, base: str, heads: Sequence[str]) -> dict[str, Fingerprint]:
    """Returns the fingerprints by head. A PR that git cannot read is left out, without affecting the others."""
    unique = list(dict.fromkeys(heads))
    found: dict[str, Fingerprint] = {}
    batches = [unique[start : start + _BATCH] for start in range(0, len(unique), _BATCH)]
    while batches:
        batch = batches.pop()
        try:
            found |= footprints_from(mirror, list(_origins(mirror, base, batch)))
        except Deferred:
            raise
        except PrjError:
            if half := len(batch) // 2:
                batches += [batch[:half], batch[half:]]
    return found


def footprints_from(mirror: Mirror, origins: Sequence[Footprint]) -> dict[str, Fingerprint]:
    touched = _touched(mirror, origins)
    weights = _weights(mirror, {head: rows for head, rows in touched.items() if 0 < len(rows) <= MOST_FILES})
    found = {}
    for group in _bounded_groups(origins, weights):
        readable = [origin for origin in group if origin.head in weights]
        bare, wide = _diffs(mirror, readable, 0), _diffs(mirror, readable, _CONTEXT)
        for origin in group:
            head = origin.head
            found[head] = take_footprint(origin, touched.get(head, ()), bare.get(head, ()), wide.get(head, ()))
    return found


def diff_with_headings(mirror: Mirror, base: str, commit: str) -> list[FileDiff]:
    """Returns the diff with no context lines, and with each hunk headed by its function or method."""
    return _diffs(mirror, [Footprint(commit, base, base)], 0).get(commit, [])


def _fetched(mirror: Mirror, wanted: Mapping[str, str]) -> dict[str, str]:
    """Resolves the commits, fetching the missing ones by ref. Bisects to isolate a ref that no longer exists."""
    names = list(set(wanted.values()))
    present = mirror.resolve(names)
    missing = sorted(ref for ref, commit in wanted.items() if commit not in present)
    batches = [missing] if missing else []
    while batches:
        refs = batches.pop()
        try:
            mirror.fetch(refs)
        except MissingRef:
            if half := len(refs) // 2:
                batches += [refs[:half], refs[half:]]
        except PrjError:
            break  # a PR left unfetched is compared with the current PR when it is checked itself
    return mirror.resolve(names) if missing else present


def _origins(mirror: Mirror, base: str, heads: Sequence[str]) -> Iterator[Footprint]:
    listing = mirror.git("rev-list", "--parents", "--stdin", stdin="\n".join([*heads, f"^{base}", ""]).encode())
    parents = {commit: rest for commit, *rest in map(str.split, listing.splitlines())}
    for head in heads:
        own: dict[str, None] = {}
        on_base: set[str] = set()
        pending = [head]
        while pending and len(own) < _MOST_COMMITS:
            if (commit := pending.pop()) not in parents:
                on_base.add(commit)
            elif commit not in own:
                own[commit] = None
                pending += parents[commit]
        # A branch that meets its base at a single commit needs no `merge-base` call.
        fork_point = on_base.pop() if len(on_base) == 1 and not pending else mirror.merge_base(base, head)
        if fork_point:
            yield Footprint(head, base, fork_point, list(own))


def _pairs(origins: Sequence[Footprint]) -> bytes:
    return "".join(f"{origin.head} {origin.fork_point}\n" for origin in origins).encode()


def _touched(mirror: Mirror, origins: Sequence[Footprint]) -> dict[str, list[Touched]]:
    output = mirror.run(*_DIFF_TREE, "--raw", "-z", "--no-renames", "--no-abbrev", stdin=_pairs(origins)).stdout
    touched: dict[str, list[Touched]] = {}
    rows: list[Touched] = []
    fields = iter(os.fsdecode(output).split("\0"))
    for item in fields:
        if item.startswith(":"):
            old_mode, new_mode, old_blob, new_blob, _ = item[1:].split()
            rows.append(Touched(next(fields), f"{old_mode} {new_mode}", old_blob, new_blob))
        elif item:
            rows = touched[item.strip()] = []
    return touched


def _weights(mirror: Mirror, touched: Mapping[str, list[Touched]]) -> dict[str, int]:
    """The bytes to compare for each PR that is small enough. This limits a diff's size before git produces it."""
    blobs = {
        head: [blob for row in rows for blob in (row.old_blob, row.new_blob) if blob.strip("0")]
        for head, rows in touched.items()
    }
    names = "".join(f"{blob}\n" for blob in set().union(*blobs.values())).encode()
    listing = mirror.git("cat-file", "--batch-check=%(objectname) %(objectsize)", stdin=names)
    sizes = {name: int(size) for name, size in map(str.split, listing.splitlines()) if size.isdigit()}
    sizes = {name: size for name, size in sizes.items() if size <= _BLOB_BYTES}
    weights = {head: sum(sizes.get(blob, 0) for blob in its_blobs) for head, its_blobs in blobs.items()}
    return {head: weight for head, weight in weights.items() if weight <= _PR_BYTES}


def _bounded_groups(origins: Sequence[Footprint], weights: Mapping[str, int]) -> Iterator[list[Footprint]]:
    group: list[Footprint] = []
    total = 0
    for origin in origins:
        group.append(origin)
        if (total := total + weights.get(origin.head, 0)) > _BATCH_BYTES:
            yield group
            group, total = [], 0
    yield group


def _diffs(mirror: Mirror, origins: Sequence[Footprint], context: int) -> dict[str, list[FileDiff]]:
    if not origins:
        return {}
    settings = {
        "core.bigFileThreshold": _BLOB_BYTES,
        "core.attributesFile": templates.assets_of(__file__) / "languages.gitattributes",
    }
    options = [word for key, value in settings.items() for word in ("-c", f"{key}={value}")]
    output = mirror.run(*options, *_DIFF_TREE, *_PATCH_FORMAT, f"-U{context}", stdin=_pairs(origins)).stdout
    _, *parts = _COMMIT_LINE.split(output.decode(errors="surrogateescape"))
    return {head: parse_diff(text) for head, text in zip(parts[::2], parts[1::2], strict=True)}
