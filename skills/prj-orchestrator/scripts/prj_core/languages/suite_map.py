"""Which of the base's suites a change can affect, and where each suite might be run from."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from functools import cached_property

from ..formats.source import Source
from . import paths
from .ci_steps import Occasion, starts
from .ci_tests import BROWSER
from .language import Language
from .places import ROOT, Place, is_under, manifest_folder
from .registry import language_of
from .suite_list import Suite, can_see


def nearest_suite(suites: Sequence[Suite], path: str, language: Language | None = None) -> Suite | None:
    """Returns the deepest suite around `path` in `language` or else the file's language. With neither, any suite."""
    language = language or language_of(path)
    around = (each for each in reversed(suites) if not each.own_job and is_under(path, each.folder))
    return next((each for each in around if language in (None, each.language)), None)


class SuiteMap:
    """A base's suites. Tests and files that no suite claims belong to `main`, unless the root has no tests."""

    def __init__(self, listed: Sequence[Suite], main: Suite, occasion: Occasion, *, is_root_bare: bool = False) -> None:
        self.listed, self.main, self._occasion, self.is_root_bare = listed, main, occasion, is_root_bare

    @cached_property
    def all(self) -> list[Suite]:
        return list({suite.name: suite for suite in (self.main, *self.listed)}.values())

    @property
    def usual(self) -> list[Suite]:
        """The suites that a PR to the project's own code could need."""
        jobs = [each for each in self.listed if each.own_job and starts(each.own_job, self._occasion)]
        return [*(self._project_suites or [self.main]), *jobs]

    @cached_property
    def _project_suites(self) -> list[Suite]:
        return [each for each in self.listed if not (each.own_job or paths.is_example(f"{each.folder}/"))]

    def seeing(self, changed: Collection[str]) -> list[Suite]:
        """Returns the suites that the change can affect, most affected first. Suites that only CI defines come last."""
        counts = {suite.name: sum(self.must_vouch(suite, path) for path in changed) for suite in self.all}
        found = [suite for suite in self.all if counts[suite.name]]
        contains_a_change = {suite.name: any(is_under(path, suite.folder) for path in changed) for suite in found}
        return sorted(
            found, key=lambda suite: (bool(suite.own_job), not contains_a_change[suite.name], -counts[suite.name])
        )

    def must_vouch(self, suite: Suite, path: str) -> bool:
        """Whether a change to `path` requires running `suite`.

        Documents never do, though they can break tests. CI files do only if the project has no listed suite.
        """
        is_unlisted = suite is self.main and suite not in self.listed
        if paths.is_documentation(path) or (is_unlisted and self.listed and paths.is_ci_config(path)):
            return False
        if not is_unlisted and self._sees(suite, path):
            return True
        # A file outside every suite, such as a schema that they share, may then affect any of them.
        takes_the_rest = (
            suite in self._project_suites and not paths.is_ci_config(path) if self.is_root_bare else suite is self.main
        )
        return takes_the_rest and not any(self._sees(each, path) for each in self.listed if not each.own_job)

    def places_of(self, suite: Suite, source: Source) -> list[Place]:
        """Returns where to try running the suite: where CI starts it, its workspace or folder, and then the root."""
        if suite.own_job:
            return [] if suite.needs == BROWSER else [Place(suite.language, suite.folder, suite.own_job)]
        if suite is self.main and not suite.folder:
            return [ROOT]
        calls = (call for job in suite.jobs for call in job.calls if call.language is suite.language)
        starts_in = (suite.folder if call.start is None else call.start for call in calls)
        in_ci = [manifest_folder(source, suite.language, each) for each in starts_in if is_under(suite.folder, each)]
        folders = [*(in_ci or ([""] if suite.is_in_workspace else [])), suite.folder]
        above = manifest_folder(source, suite.language, suite.folder.rpartition("/")[0])
        found = (Place(suite.language, folder) for folder in (*folders, above) if folder is not None)
        return list(dict.fromkeys([*found, ROOT]))

    def _sees(self, suite: Suite, path: str) -> bool:
        job = suite.own_job
        if paths.is_ci_config(path) or (
            job and (job.may_fail or not starts(job, self._occasion._replace(paths=[path])))
        ):
            return False
        return can_see(suite, path, self.listed)
