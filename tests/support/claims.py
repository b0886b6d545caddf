"""Bug reports about the tiny project, and ways to see what became of them."""

from prj_core.claims import load_claims
from prj_core.model.pulls import FIX_BRANCH_PREFIX, marker_key

from .projects import DROPS_GUARD, feature

EMPTY_MEAN = "from calc import mean\nassert mean([]) == 0\n"
GUARD = "    if not values:\n        return 0\n    return sum(values) / len(values)\n"
GUARD_DIFF = " def mean(values):\n+    if not values:\n+        return 0\n"


def report(python="", words="This breaks on empty input.", **blocks):
    blocks = ({"python": python} if python else {}) | blocks
    return "\n\n".join([words, *(f"```{language}\n{code}```" for language, code in blocks.items())])


def claims_of(bench, pull):
    return load_claims(bench.tree / f"prs/{pull.number}", pull.head_sha)


def claim_of(bench, pull):
    (claim,) = claims_of(bench, pull)
    return claim


def fix_pulls(github):
    return [pull for pull in github.pulls.values() if pull.head_ref.startswith(FIX_BRANCH_PREFIX)]


def replies(bench, pull):
    return [comment.body for comment in bench.our_comments(pull) if marker_key(comment.body).startswith("claim:")]


def buggy_pull(github, name, *, reporter="maintainer", fix=GUARD, **options):
    """A PR that drops mean's guard, with a report and a suggestion. Its own file keeps it apart from its like."""
    pull = github.open_pull(f"Add {name}", DROPS_GUARD | feature(name), **options)
    github.inline(pull, "calc.py", 6, report(EMPTY_MEAN, suggestion=fix), author=reporter)
    return pull


def fixes_for(github, pull):
    return [fix for fix in fix_pulls(github) if fix.head_ref.startswith(f"{FIX_BRANCH_PREFIX}{pull.number}-")]
