"""A fix that we offer, with the test that it adds, passes the checks that the project's CI enforces."""

import subprocess

from support import claims, tools
from support.checks import stocked, workflow
from support.projects import DROPS_GUARD, PYTEST_PROJECT, feature

UNTIDY_TEST = "import sys\nfrom calc import mean\nassert mean( [] )==0\n"
UNMENDABLE_TEST = "from calc import mean\nl = []\nassert mean(l) == 0\n"


def test_the_projects_fixers_tidy_a_fix_and_what_they_cannot_mend_is_not_offered(make_project):
    commands = [f"pip install ruff=={stocked('wheels/ruff-*')}", "ruff check .", "ruff format --check ."]
    settings = {"ruff.toml": '[lint]\nselect = ["E", "F", "I"]\n'}
    bench = make_project(PYTEST_PROJECT | settings | workflow(*commands))
    github = bench.github

    def reported(name, test, fix):
        pull = github.open_pull(
            f"Add {name}", DROPS_GUARD | {path: text.replace("'", '"') for path, text in feature(name).items()}
        )
        github.inline(pull, "calc.py", 6, claims.report(test, suggestion=fix), author="maintainer")
        return pull

    untidy = reported("one", UNTIDY_TEST, claims.GUARD.replace("return 0", "return  (0)"))
    bad_test = reported("two", UNMENDABLE_TEST, claims.GUARD)
    bad_fix = reported("three", claims.EMPTY_MEAN, claims.GUARD.replace("not values", "bool(values) == False"))
    bench.drain()

    (fix,) = claims.fix_pulls(github)
    assert claims.fixes_for(github, untidy) == [fix]
    github.repo.git("archive", "-o", archive := bench.folder / "fix.tar", fix.head_sha)
    (tree := bench.folder / "fix").mkdir()
    subprocess.run(["tar", "xmf", archive], cwd=tree, check=True)
    for arguments in (["check"], ["format", "--check"]):
        done = subprocess.run([tools.need("ruff"), *arguments], cwd=tree, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout
    assert "E741" in claims.claim_of(bench, bad_test).validation.rejections[0].concerns[0]
    assert claims.claim_of(bench, bad_fix).verdict == "verified"
