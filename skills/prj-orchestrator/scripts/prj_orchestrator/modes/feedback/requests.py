"""Plain requests, such as a rename. Each is made on top of the earlier fixes, since it often shares their lines."""

from __future__ import annotations

from dataclasses import replace

from prj_core.claims.model_edits import NotRepaired
from prj_core.claims.requests import carry_out
from prj_core.claims.suggestions import difference_check

from ..comment_verdicts import CommentVerdict, Judgement
from ..pipeline_runner import PipelineRunner
from ..repairs.comments import subject_for, what_it_answers
from ..repairs.commits import Commit, Fix, make_commit
from ..session import render
from .analysis import Entry


def add_request(pipeline: PipelineRunner, entry: Entry, commits: list[Commit]) -> Judgement:
    """Appends a commit to `commits` if the change is proven. Otherwise the returned judgement says why not."""
    assert entry.judgement
    case, mirror, tip = pipeline.case, pipeline.mirror, commits[-1].sha if commits else pipeline.change.head
    commands = [commit.command for commit in commits if not commit.is_by_a_check]
    try:
        tree, was_compared = carry_out(case, entry.comment, entry.chosen_reading, tip, commands)
    except NotRepaired as failure:
        return replace(entry.judgement, evidence=str(failure))
    changed = mirror.changed_paths(tip, tree)
    path = next((each for each in changed if each == entry.comment.path), changed[0])
    command = difference_check(path, *(mirror.read_file(each, path) or b"" for each in (tip, tree)))
    evidence, trusted = render("request-evidence.txt", was_compared=was_compared), case.trusts(entry.comment.author)
    fix = Fix(tree, command, trusted, by_model=True, made_on=tip)
    subject = subject_for(pipeline, "Revise {} as the review asks", fix)
    sha = make_commit(pipeline, tree, [tip], f"{subject}\n\n{what_it_answers([entry.judgement])}")
    commits.append(Commit(sha, subject, command, evidence, (entry.id,), (entry.judgement.revision,), trusted, True))
    return replace(entry.judgement, verdict=CommentVerdict.VALID, evidence=evidence, cites=command, fix=fix)
