"""Whether a PR lacks the changelog entry that the project asks for. No I/O."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ..formats.source import Source
from ..formats.tables import strings, table
from ..formats.workflows import Job
from ..languages import paths
from ..languages.calls import Calls
from ..languages.ci_steps import CiStep, Occasion, ci_steps

_WORD = r"(?:change[- ]?log|changes(?:ets?|\.\w+)|news|release[- ]notes?|history\.\w+)"
# A label or title tag that waives the entry, such as "skip changelog".
_EXCUSE = re.compile(rf"\b(?:skip|no|without)\b.*{_WORD}|{_WORD}.*\b(?:skip|no|not|none)\b", re.I)
_FRAGMENT = re.compile(  # a folder of changelog fragments, such as `.changeset/` or `newsfragments/`
    r"(?:^|/)\.?(?:change(?:log|s|set)s?|news(?:fragments)?|release-?notes|unreleased)(?:\.d)?/", re.I
)
_ENFORCER = re.compile(r"changelog.*(?:enforce|check)|(?:enforce|check|require|verify).*changelog")
_LOOKS_FOR_AN_ENTRY = re.compile(r"\b(?:git diff|grep)\b.*\b(?:CHANGE(?:LOG|S)|NEWS|HISTORY)\b")
_ABOUT_THE_PR = re.compile(r"git diff|--name-only|\$UNKNOWN|\bPR_")
_GUIDE = re.compile(r"(?:\.github/|docs?/)?(?:contributing|pull_request_template)(?:\.\w+)?", re.I)
# A sentence in a contributors' guide that asks for an entry.
_ASKS = re.compile(rf"\b(?:add(?:ed)?|updated?|include[ds]?|write)\b[^.\n]{{0,60}}?\b{_WORD}\b", re.I)
_HEDGED = re.compile(
    r"\b(?:not|no|never|don.t|if|when|unless|optional\w*|automatic\w*|generated|maintainers?|will|may)\b", re.I
)
_FOR_RELEASES = re.compile(r"releas|publish|maintainer", re.I)


@dataclass(frozen=True)
class Rule:
    origin: str  # the file that states it
    place: str = ""  # where an entry goes
    job: Job | None = None  # the CI job that enforces it
    skip_labels: tuple[str, ...] = ()


def broken_rule(base: Source, occasion: Occasion, title: str = "") -> Rule | None:
    code = [path for path in occasion.paths if paths.is_product_code(path)]
    has_entry = any(paths.is_changelog(path) or _FRAGMENT.search(path) for path in occasion.paths)
    if has_entry or not code or any(map(_EXCUSE.search, [*occasion.labels, *re.findall(r"\[.{1,40}?\]", title)])):
        return None
    steps = ci_steps(base, occasion)
    rules = [*_of_tools(base, steps, occasion, code), *_of_workflows(steps)]
    rules = rules or ([] if ".changeset/config.json" in base.files else list(_of_guides(base)))
    labels = {label.lower() for label in occasion.labels}
    for rule in rules:
        is_met = rule.place and any(f"{path}/".startswith(f"{rule.place}/") for path in occasion.paths)
        if is_met or labels & {label.lower() for label in rule.skip_labels}:
            return None
    return next((rule for rule in rules if rule.job), rules[0] if rules else None)


def _of_tools(base: Source, steps: Sequence[CiStep], occasion: Occasion, code: Sequence[str]) -> Iterator[Rule]:
    def as_ci_has_it(rule: Rule, *command: str) -> Rule:
        calls = [call for call in Calls(base).in_ci(steps, occasion) if call.words[:2] == command]
        labels = tuple(
            label for step in steps if any(step.job == call.job for call in calls) for label in step.skip_labels
        )
        return replace(
            rule,
            job=next((call.job for call in calls if call.is_enforced), None),
            skip_labels=tuple(dict.fromkeys(labels)),
        )

    for file in base.present("towncrier.toml", "pyproject.toml"):
        if settings := table(base.toml(file), "tool", "towncrier"):
            usual = posixpath.join(*(str(settings.get(key, "")) for key in ("package_dir", "package")), "newsfragments")
            yield as_ci_has_it(
                Rule(file, posixpath.normpath(str(settings.get("directory", usual)))), "towncrier", "check"
            )
    if base.present(file := ".changeset/config.json") and any(_is_published(base, path) for path in code):
        yield as_ci_has_it(Rule(file, ".changeset"), "changeset", "status")


def _is_published(base: Source, path: str) -> bool:
    folders = [posixpath.dirname(each) for each in base.named("package.json")]
    folder = max((each for each in folders if not each or path.startswith(f"{each}/")), key=len, default="")
    package = base.json(posixpath.join(folder, "package.json"))
    return not package.get("private") and package.get("name") not in strings(
        base.json(".changeset/config.json").get("ignore")
    )


def _of_workflows(steps: Sequence[CiStep]) -> Iterator[Rule]:
    for step in steps:
        job = step.job if step.is_enforced else None
        if _ENFORCER.search(step.uses):
            labels = [
                each.strip()
                for key, value in step.inputs.items()
                if "label" in key.lower()
                for each in value.split(",")
            ]
            places = [value for key, value in step.inputs.items() if re.search(r"path|file|^changelog$", key, re.I)]
            yield Rule(step.job.file, "".join(places[:1]).removeprefix("./"), job, (*step.skip_labels, *labels))
        elif _LOOKS_FOR_AN_ENTRY.search(step.run) and _ABOUT_THE_PR.search(step.run) and (job or step.skip_labels):
            # A script with several conditions may exempt this PR in a way that we cannot follow.
            is_plain = len(re.findall(r"\b(?:if|elif|case)\s", re.sub(r"\"[^\"]*\"", "", step.run))) < 2
            can_fail = "exit 1" in step.run or not re.search(r"\bif\s|\|\|", step.run)
            yield Rule(step.job.file, "", job if is_plain and can_fail else None, step.skip_labels)


def _of_guides(base: Source) -> Iterator[Rule]:
    logs = sorted((path for path in base.files if path.count("/") < 2 and paths.is_changelog(path)), key=len)
    for guide in sorted(filter(_GUIDE.fullmatch, base.files)) if logs else ():
        for section in re.split(r"\n(?=#+ |.+\n[-=~^]{3,}\n)", base.text(guide)):
            sentences = re.split(r"\n\s*(?:\n|[-*] |\d+\. )|\.\s", section)
            is_asked = any(_ASKS.search(" ".join(each.split())) and not _HEDGED.search(each) for each in sentences)
            if is_asked and not _FOR_RELEASES.search(section.partition("\n")[0]):
                yield Rule(guide, logs[0])
