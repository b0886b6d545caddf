"""A model's review of the diff. Its findings are hypotheses: never blockers, and tested wherever possible."""

from __future__ import annotations

from dataclasses import dataclass, replace

from prj_core.agent import schemas
from prj_core.agent.client import Agent
from prj_core.agent.tasks import Answer, Task
from prj_core.git.changes import Change
from prj_core.git.diffs import parse_diff
from prj_core.git.grep import files_mentioning
from prj_core.git.mirror import Mirror
from prj_core.model.artifacts import Finding, Severity, finding
from prj_core.model.pulls import PullRequest
from prj_core.model.reviews import Intent, ProposedCall, StoredReview
from prj_core.review.result import Review
from prj_core.text import one_line, printable, templates
from prj_core.text.comments import description_for_model

from .diff_budget import Packed, is_in_a_hunk, listing, pack, widen
from .related_code import Related

MOST_FINDINGS = 10
_MOST_CALLS, _LONGEST_CALL = 6, 2000
CORRECTNESS = "correctness"
# Any other word becomes "other", so that a model cannot borrow a category that means "we ran this".
_CATEGORIES = (CORRECTNESS, "security", "performance", "design", "tests", "docs", "style")
SCHEMA = schemas.record(
    summary=schemas.STRING,
    findings=schemas.array(
        schemas.record(
            file=schemas.STRING,
            line=schemas.INTEGER,
            severity=schemas.one_of(*(severity.value for severity in Severity)),
            category=schemas.STRING,
            claim=schemas.STRING,
            suggested_fix={"type": ["string", "null"]},
        )
    ),
    calls=schemas.array(
        schemas.record(
            program=schemas.STRING, file=schemas.STRING, line=schemas.INTEGER, is_meant_to_change=schemas.BOOLEAN
        )
    ),
    aims=schemas.array(schemas.record(id=schemas.STRING, is_intended=schemas.BOOLEAN)),
)
_CONVENTIONS = (
    *("AGENTS.md", "CLAUDE.md", ".github/copilot-instructions.md"),
    *("CONTRIBUTING.md", "CONTRIBUTING.rst", ".github/CONTRIBUTING.md", "docs/CONTRIBUTING.md"),
)
_SURROUNDING_LINES = 80  # at most, and only within the function that changes
_MOST_WIDENED = 100


@dataclass(frozen=True)
class ModelReview:
    model: str
    summary: str = ""
    findings: tuple[Finding, ...] = ()
    left_out: tuple[str, ...] = ()
    calls: tuple[ProposedCall, ...] = ()
    aims: tuple[Intent, ...] = ()


def ask_for_review(
    agent: Agent, pull: PullRequest, change: Change, review: Review | None = None, *, runs_calls: bool = False
) -> ModelReview | None:
    """Asks the model to review the diff. Returns None when the PR has nothing that a model can read."""
    budget = agent.context_chars
    description = description_for_model(pull.body, budget // 15)
    conventions = _conventions(change.mirror, change.base, budget // 10)
    evidence = _evidence(review, budget // 8) if review else {}
    spent = len(description) + sum(map(len, [*conventions.values(), *evidence.values()]))
    packed, related = _pack(change, budget - spent)
    if not packed.shown:
        return None
    left_out = (*(f"part of {path}" for path in packed.in_part), *packed.left_out)
    differences = {each.id for each in review.findings if each.call and each.id in evidence} if review else set()
    prompt = templates.render(
        templates.assets_of(__file__),
        "prompt-review.md",
        title=description_for_model(pull.title, 300),
        description=description,
        conventions=conventions,
        diff="\n\n".join(packed.shown.values()),
        related="\n\n".join(related),
        evidence="".join(evidence.values()),
        most_calls=_MOST_CALLS if runs_calls else 0,
        has_differences=bool(differences),
        left_out=left_out,
        budget=2 * budget,
        most=MOST_FINDINGS,
        categories=_CATEGORIES,
        language=agent.language,
    )
    task = Task("review", pull.number, pull.head_sha, prompt, SCHEMA, defaults={"calls": [], "aims": []})
    answer = agent.ask(task, lambda answer: _why_unusable(change, answer))
    aims = tuple({raw["id"]: Intent(**raw) for raw in answer["aims"] if raw["id"] in differences}.values())
    summary = one_line(answer["summary"], 1500)
    return ModelReview(agent.name, summary, findings_of(answer), left_out, _calls(change, answer), aims)


def earlier_answer(review: StoredReview | None) -> ModelReview | None:
    """The answer from this round's earlier review. A new base or a finished check does not change the diff."""
    if review is None or not review.model:
        return None
    findings = tuple(each for each in review.findings if each.source == "model")
    return ModelReview(review.model, review.summary, findings, review.left_out, review.calls, review.aims)


def findings_of(answer: Answer) -> tuple[Finding, ...]:
    found: dict[str, Finding] = {}
    for raw in sorted(answer["findings"], key=lambda raw: list(Severity).index(raw["severity"])):
        category = raw["category"].strip().lower()
        made = finding(
            category if category in _CATEGORIES else "other",
            Severity.MAJOR if raw["severity"] == Severity.BLOCKER else Severity(raw["severity"]),
            raw["file"],
            raw["line"],
            one_line(raw["claim"], 1000),
            printable(raw["suggested_fix"] or "")[:2000],
        )
        found.setdefault(made.id, replace(made, source="model"))
    return tuple(found.values())[:MOST_FINDINGS]


def _calls(change: Change, answer: Answer) -> tuple[ProposedCall, ...]:
    """Returns the answer's usable calls. An unusable call is dropped, since it is not worth asking the model again."""
    files, calls = {file.path: file for file in change.files}, []
    for raw in answer["calls"]:
        program, file = raw["program"].strip(), files.get(raw["file"])
        if file and 0 < len(program) <= _LONGEST_CALL and printable(program) == program:
            line = raw["line"] if is_in_a_hunk(file, raw["line"]) else file.first_line
            calls.append(ProposedCall(program, file.path, line, raw["is_meant_to_change"]))
    return tuple(dict.fromkeys(calls))[:_MOST_CALLS]


def _evidence(review: Review, room: int) -> dict[str, str]:
    """The prompt's evidence by finding id. Test output is omitted: its timings would change the task on every run."""
    status = review.tests_status or "not run"
    texts = {"": f"Tests: {status}. Proof: {review.proof.level}. {review.proof.note}\n"}
    for each in review.findings:
        place = f" at {each.file}:{each.line or 1}" if each.file else ""
        call = f"{each.call}\n# base: {each.on_base}\n# head: {each.on_head}\n" if each.call else ""
        texts[each.id] = printable(f"\n[{each.id}] {each.severity}{place}: {each.claim}\n{call}")
    kept = {}
    for key, text in texts.items():
        if len(text) <= room:
            kept[key], room = text, room - len(text)
    return kept


def _pack(change: Change, budget: int) -> tuple[Packed, list[str]]:
    """Packs the diff, then the rest of the changed functions. Half the spare room is kept for related code."""
    packed, mirror = pack(change.files, budget), change.mirror
    related = Related(
        lambda path: mirror.read_text(change.head, path) or "",
        lambda words: files_mentioning(mirror, change.head, words),
    )
    files = [file for file in change.files if file.path in packed.shown and file.path not in packed.in_part]
    edited = [file for file in files if file.status in ("modified", "renamed")][:_MOST_WIDENED]
    names = [name for file in edited for name in (file.path, file.old_path)]
    wide = mirror.diff_text(change.fork_point, change.head, context=_SURROUNDING_LINES, paths=names) if names else ""
    wider = [related.in_its_functions(file) for file in parse_diff(wide)]
    kept_back = packed.room // 2
    packed = widen(replace(packed, room=packed.room - kept_back), wider)
    shown = [*files, *(file for file in wider if packed.shown.get(file.path) == listing(file))]
    return packed, related.listings(files, shown, min(packed.room + kept_back, budget // 4))


def _conventions(mirror: Mirror, base: str, budget: int) -> dict[str, str]:
    """Reads the project's convention files from the base, so that a PR cannot change the rules it is judged by."""
    present = mirror.resolve([f"{base}:{name}" for name in _CONVENTIONS])
    names = list({blob: name.partition(":")[2] for name, blob in present.items()}.values())
    return {name: (mirror.read_text(base, name) or "")[: budget // len(names)] for name in names}


def _why_unusable(change: Change, answer: Answer) -> str | None:
    deleted = {file.path for file in change.files if file.status == "deleted"}
    lengths: dict[str, int | None] = {}
    if len(answer["findings"]) > 10 * MOST_FINDINGS:
        return f"it has {len(answer['findings'])} findings; give the {MOST_FINDINGS} that matter most"
    for raw in answer["findings"]:
        path, line = raw["file"], raw["line"]
        if path not in lengths:
            revision = change.fork_point if path in deleted else change.head
            text = change.mirror.read_text(revision, path) if path.isprintable() and len(path) < 4096 else None
            lengths[path] = None if text is None else text.removesuffix("\n").count("\n") + 1
        if (length := lengths[path]) is None:
            return f"the file {one_line(path, 200)} does not exist in this PR; copy a path from the listing"
        if not 1 <= line <= length:
            return f"line {line} of {path} does not exist; the file has {length} lines"
        if not raw["claim"].strip():
            return f"the finding at {path}:{line} has no claim"
    return None
