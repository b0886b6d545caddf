"""Searches for calls that behave differently on the base and the head, and prints the shortest of each kind.

The order of the scripts depends only on the job. The time limit only decides how many of them are tried.
"""

from __future__ import annotations

import json
import sys
import time
from collections import Counter, deque
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from random import Random
from typing import Any

from .comparing import Found, Tried, contrast
from .intent import asked_by, is_as_telling, is_asked
from .objects import made_on_the_way, uses_of
from .scripts import Seed, looking_at, uses_private_modules
from .seeds import find_seeds, guessed_seeds
from .shrinking import shorter
from .sides import Observation, Sides
from .varying import GUESSED_TYPE, USUAL, Varier, apply

_FOR_SEEDS, _FOR_VARYING = 0.35, 0.8  # deadlines, as fractions of the time; the rest is for shrinking
_MOST_FAMILIES, _FOR_EACH_PATH, _MOST_OBJECTS = 120, 25, 16
_COMBINATIONS, _BATCH_SECONDS, _MOST_PRINTED, _PATIENCE = 150, 0.15, 5, 4000


Family = tuple[Iterator[tuple[str, int]], int, bool]  # a script's variations, the size of a batch, and `is_latent`


class Search:
    def __init__(self, job: dict[str, Any]) -> None:
        self._job, self._started = job, time.monotonic()
        self._sides = Sides(job["files"])
        self._varier = Varier(job["constants"], job["words"])
        self._seen: set[str] = set()
        self._paths: Counter[object] = Counter()
        self._families: deque[Family] = deque()
        self._found: list[Found] = []
        self._asked: list[Found] = []
        self._classes = {name.rpartition(".")[2] for file in job["files"] for name in file["classes"]}
        self._methods = {name.rpartition(".")[2] for file in job["files"] for name in (*file["names"], *file["users"])}
        self._objects = 0
        self._plain: list[Found] = []  # differences that unvaried seeds show
        self._kinds: dict[object, int] = {}  # kind of difference -> how many scripts it took to find

    def run(self) -> None:
        try:
            self._sow(seeds := find_seeds(self._job))
            self._varier.learn_keywords(seeds)
            self._sow(guessed_seeds(self._job), is_a_guess=True)
            self._vary()
            self._report()
        finally:
            self._sides.close()

    def _has_time(self, share: float) -> bool:
        return bool(time.monotonic() - self._started < share * self._job["seconds"])

    def _try(self, scripts: Iterable[tuple[str, int]], **options: Any) -> list[Tried]:
        scripts = list(scripts)
        results = self._sides.run([script for script, _ in scripts], **options) if scripts else []
        return [Tried(*script, *result) for script, result in zip(scripts, results, strict=True)]

    def _sow(self, seeds: list[Seed], *, is_a_guess: bool = False, depth: int = 0) -> None:
        """Runs the seeds unchanged. Each that reaches the change gets a family of variations."""
        seeds = [seed for seed in {seed.script: seed for seed in seeds}.values() if seed.script not in self._seen]
        self._seen.update(seed.script for seed in seeds)
        reached = {line for path in self._paths if isinstance(path, frozenset) for line in path}
        for start in range(0, len(seeds), 20):
            if start and not self._has_time(_FOR_SEEDS):
                return
            batch, further = seeds[start : start + 20], list[Seed]()
            scripts = [(seed.script, USUAL if seed.has_usual_types else GUESSED_TYPE - 1) for seed in batch]
            for seed, tried in zip(batch, self._try(scripts, with_views=True, with_offers=True), strict=True):
                is_needless = is_a_guess and bool(tried.path) and tried.path <= reached and not seed.has_usual_types
                if is_needless or (is_a_guess and tried.base["kind"] != "returns"):
                    continue
                if (found := self._note(tried, is_seed=True)) and seed.is_from_new_test:
                    self._asked.append(asked_by(self._with_all_hits(found), is_result_dropped=seed.is_result_dropped))
                if (tried.path or found) and not tried.base.get("is_misuse"):
                    self._adopt(tried)
                further += self._further(seed, tried.base, depth)
            self._sow(further, depth=depth + 1)

    def _with_all_hits(self, found: Found) -> Found:
        """Reruns the script alone for its full coverage: in a batch, only the first runs lines that fill a cache."""
        (alone,) = self._try([found.tried[:2]], is_alone=True)
        base, head = (
            seen | {"hits": [*seen["hits"], *more["hits"]]}
            for seen, more in ((found.tried.base, alone.base), (found.tried.head, alone.head))
        )
        return found._replace(tried=found.tried._replace(base=base, head=head))

    def _further(self, seed: Seed, seen: Observation, depth: int) -> Iterator[Seed]:
        if depth == 0 and (seen.get("is_coroutine") or (self._classes and self._objects < _MOST_OBJECTS)):
            yield from made_on_the_way(seed, seen)
        for thing in seen.get("objects", ()):
            is_new = self._paths[key := (thing["classes"][0], len(seed.script) // 40)] < 2
            if depth < 2 and is_new and self._classes & set(thing["classes"]) and self._objects < _MOST_OBJECTS:
                self._objects, self._paths[key] = self._objects + 1, self._paths[key] + 1
                yield from uses_of(seed, thing, self._methods)

    def _note(self, tried: Tried, *, is_seed: bool = False) -> Found | None:
        if not (differs := contrast(tried.base, tried.head, tried.distance)):
            return None
        self._found.append(Found(tried, differs))
        self._plain += self._found[-1:] * is_seed
        self._kinds.setdefault((differs.kinds, self._place(tried)), len(self._seen))
        return self._found[-1]

    def _adopt(self, tried: Tried) -> None:
        self._paths[tried.path] += 1
        is_wanted = self._paths[tried.path] == 1 or (
            self._paths[tried.path] <= _FOR_EACH_PATH and len(self._families) < _MOST_FAMILIES
        )
        if is_wanted and tried.cost < 0.1:
            size = 40 if tried.cost < 0.003 else 10 if tried.cost < 0.02 else 2
            self._families.append((self._variations(tried), size, not contrast(tried.base, tried.head, USUAL)))

    def _variations(self, tried: Tried) -> Iterator[tuple[str, int]]:
        """Yields variations that change one argument, then ones that change several."""
        random, changes = Random(tried.script), []
        with suppress(SyntaxError, ValueError, IndexError, OverflowError):
            options = tried.base.get("options") or tried.head.get("options", ())  # a side that raises has none
            changes = self._varier.changes(tried.script, options, random)
        likely = [change for change in changes if change.rank <= 1]
        choices = [[change] for change in likely]
        choices += [
            random.sample(likely, min(len(likely), random.choice((2, 2, 3)))) for _ in range(_COMBINATIONS) if likely
        ]
        choices[len(likely) :] = sorted(
            [*choices[len(likely) :], *([each] for each in changes[len(likely) :])], key=lambda _: random.random()
        )
        for chosen in choices:
            if (script := apply(tried.script, chosen)) not in self._seen:
                self._seen.add(script)
                yield script, max(tried.distance, *(change.distance for change in chosen))

    def _vary(self) -> None:
        """Runs a batch from each family in turn. A variation that covers a new set of lines starts a family."""
        while self._families and self._has_time(_FOR_VARYING) and not self._has_enough():
            family, size, is_latent = self._families.popleft()
            batch = [each._replace(is_latent=is_latent) for each in self._try(islice(family, size), with_views=True)]
            hangs = sum(each.cost > _BATCH_SECONDS for each in batch)
            self._families += (
                [(family, max(2, size // (1 + 3 * hangs)), is_latent)] if batch and (hangs < 2 or size > 2) else []
            )
            for tried in batch:
                self._note(tried)
            novel = {
                each.path: each for each in batch if each.path and each.path not in self._paths and not each.distance
            }
            for tried in self._try(
                ((each.script, each.distance) for each in islice(novel.values(), 5)), with_offers=True
            ):
                self._adopt(tried)

    def _has_enough(self) -> bool:
        """Whether no new kind of difference has appeared for a long time. Never true if the PR's tests show one."""
        return bool(self._kinds) and not self._asked and len(self._seen) > max(self._kinds.values()) + _PATIENCE

    def _is_asked(self, found: Found) -> bool:
        return is_asked(found, self._asked)

    def _report(self) -> None:
        groups: dict[object, list[Found]] = {}
        plain_kinds = {self._kind(each, each.tried) for each in self._plain}
        ranked = sorted(
            (
                (self._is_asked(each), each.contrast.gravity, each.tried.distance, len(each.tried.script), index)
                for index, each in enumerate(self._found)
            ),
        )
        for *_, index in ranked:
            found = self._found[index]
            groups.setdefault(self._kind(found, found.tried, plain_kinds), []).append(found)
        printed: set[object] = set()
        for group in groups.values():
            if len(printed) >= _MOST_PRINTED or (printed and not self._has_time(1)):
                return
            for found in [*group[:2], *group[2 :: len(group) // 3 + 1]]:
                if (plain := self._made_plain(found)) and self._is_steady(plain):
                    small = self._shrunk(plain)
                    small = small if self._is_steady(small) else plain
                    key = self._kind(found, small.tried, plain_kinds)
                    if key not in printed:
                        printed.add(key)
                        self._print(small.tried, self._is_asked(found))
                    break

    def _kind(self, found: Found, tried: Tried, plain_kinds: Collection[object] = ()) -> object:
        kind = self._is_asked(found), found.contrast.kinds, self._place(tried)
        return (*kind, "latent") if found.tried.is_latent and kind in plain_kinds else kind

    def _made_plain(self, found: Found) -> Found | None:
        """Rewrites the script so that its last line evaluates to what differs."""
        for view in found.contrast.views[:3] or (" _",):
            variable, _, expression = view.partition(" ")
            (tried,) = self._try(
                [(looking_at(found.tried.script, variable, expression), found.tried.distance)], is_alone=True
            )
            if differs := contrast(tried.base, tried.head, tried.distance):
                return Found(tried, differs)
        return None

    def _is_steady(self, found: Found) -> bool:
        runs = [found.tried, *(self._try([found.tried[:2]], is_alone=True, salt=salt)[0] for salt in (1, 2))]
        return (
            len(
                {
                    tuple((side["kind"], side["text"], side.get("aside")) for side in (run.base, run.head))
                    for run in runs
                }
            )
            == 1
        )

    def _shrunk(self, found: Found) -> Found:
        """Shrinks the script. It may reach no new changed lines, or it could drift to another difference."""
        first = found
        while self._has_time(1) and "hangs" not in found.contrast.kinds:
            scripts = [(each, found.tried.distance) for each in shorter(found.tried.script)[:120]]
            batches = (
                self._try(scripts[start : start + 15]) for start in range(0, len(scripts), 15) if self._has_time(1)
            )
            for tried in (each for batch in batches for each in batch):
                differs = contrast(tried.base, tried.head, tried.distance)
                if (
                    differs == found.contrast
                    and tried.path <= found.tried.path
                    and bool(tried.path) == bool(found.tried.path)
                    and is_as_telling(Found(tried, differs), first, self._asked)
                ):
                    found = Found(tried, differs)
                    break
            else:
                break
        return found

    def _place(self, tried: Tried) -> tuple[str, int]:
        """Returns the changed line that the script discovers last, or else the first changed line of a file."""
        files = [file for file in self._job["files"] if file["names"]]
        if hits := [hit for hit in tried.head["hits"] if ":-" not in hit] or tried.head["hits"]:
            path, _, line = hits[-1].rpartition(":")
            return path, abs(int(line))
        touched = {hit.rpartition(":")[0] for hit in tried.base["hits"]}
        file = max(files, key=lambda file: file["path"] in touched)
        return file["path"], file["first_line"]

    def _print(self, tried: Tried, is_asked_for: bool) -> None:
        file, line = self._place(tried)
        is_usual = tried.distance == USUAL and not uses_private_modules(tried.script)
        probe = {
            "call": tried.script,
            "file": file,
            "line": line,
            "has_usual_types": is_usual,
            "is_asked_for": is_asked_for,
        }
        print(json.dumps(probe), flush=True)


if __name__ == "__main__":
    Search(json.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))).run()
