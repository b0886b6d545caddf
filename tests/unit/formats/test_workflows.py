import json

import pytest

from prj_core.formats.expressions import UNKNOWN, holds
from prj_core.formats.workflows import on_a_pull_request, read_jobs

MAIN = """\
on:
  pull_request:
    paths: ["web/**"]
jobs:
  lint:
    steps:
      - run: ruff check .  # pytest runs nightly
      - run: |
          # pytest would go here
          mypy .
  unit:
    name: Python ${{ matrix.python }}
    strategy: {matrix: {python: [3.9, "3.10"]}}
    services: {db: {image: postgres}}
    defaults: {run: {working-directory: ./server}}
    steps: &steps
      - run: tox -e py${{ matrix.python }} -- ${{ secrets.FLAGS }}
  again:
    continue-on-error: true
    steps: *steps
  shared:
    uses: ./.github/workflows/shared.yml
"""
FILES = {
    "main.yml": MAIN,
    ".github/workflows/shared.yml": "on: workflow_call\njobs:\n  web:\n    steps:\n      - uses: ./.github/test\n",
    ".github/test/action.yaml": "runs:\n  steps:\n    - run: npm test\n      working-directory: web\n",
}


def jobs_of(files):
    return {job.name: job for job in read_jobs("main.yml", lambda path: files.get(path, ""))}


def test_aliases_are_followed_and_secrets_are_empty():
    jobs = jobs_of(FILES)
    assert [step.run for step in jobs["again"].steps] == ["tox -e py --"]
    assert (jobs["again"].may_fail, jobs["unit"].may_fail) == (True, False)
    assert [each.image for each in jobs["unit"].legs[0].services] == ["postgres"]


def test_a_step_appears_for_each_leg_of_the_matrix_in_its_folder():
    steps = [(step.run.split()[2], step.folder) for step in jobs_of(FILES)["unit"].steps]
    assert steps == [("py3.10", "server"), ("py3.9", "server")]


def first_leg(matrix, step="run: ${{ matrix.os }} ${{ matrix.v }} ${{ matrix.extra }}"):
    text = f"jobs:\n  a:\n    runs-on: ${{{{ matrix.os }}}}\n    strategy: {{matrix: {matrix}}}\n    steps:\n      - {step}\n"
    return jobs_of({"main.yml": text})["a"].legs[0]


@pytest.mark.parametrize(
    ("matrix", "chosen"),
    [
        ("{os: [windows-latest, ubuntu-latest], v: ['3.9', '3.13', '3.10']}", "ubuntu-latest 3.13"),
        ("{v: ['3.13', '3.14t', '3.15-dev', pypy3.11]}", "3.13"),
        ("{v: [py39, py312, lint]}", "py312"),
        ("{v: [18.x, 22.x, latest]}", "22.x"),
        ("{v: [1, 2], exclude: [{v: 2}]}", "1"),
        ("{v: [1, 2], include: [{v: 2, extra: yes}, {v: 3, os: macos-14}]}", "2 yes"),
        ("{include: [{v: sqlite}, {v: postgres}]}", "sqlite"),
        ("{v: '${{ fromJson(needs.list.outputs.v) }}'}", UNKNOWN),
        ("{v: \"${{ fromJSON('[3.9, 3.10]') }}\"}", "3.10"),
    ],
)
def test_the_first_leg_is_the_newest_stable_one_on_linux(matrix, chosen):
    assert first_leg(matrix).steps[0].run == chosen


@pytest.mark.parametrize(
    ("condition", "result"),
    [
        ("github.event_name == 'pull_request' && !cancelled()", True),
        ("${{ github.ref == 'refs/heads/main' }}", False),
        ("github.repository == 'a/b' && steps.build.outcome == 'success'", True),
        ("github.event.pull_request.head.repo.full_name == github.repository", False),
        ("contains(github.event.pull_request.labels.*.name, 'Full')", True),
        ("!contains(github.event.head_commit.message, 'skip')", True),
        ("secrets.TOKEN != ''", False),
        ("needs.changes.outputs.web == 'true'", None),
        ("needs.changes.outputs.web == 'true' || runner.os == 'linux'", True),
        ("needs.changes.outputs.web == 'true' && failure()", False),
        ("startsWith(format('{0}.x', 3), '3.') && 10 > 9", True),
        ("(" * 900, None),
        ("unheard(", None),
    ],
)
def test_a_condition_is_true_false_or_unknown(condition, result):
    assert holds(condition, on_a_pull_request(["full"])) is result


def test_a_step_whose_condition_is_false_in_a_leg_is_not_in_it():
    assert first_leg("{v: [1, 2]}", "{run: x, if: 'matrix.v == 1'}").steps == ()


@pytest.mark.parametrize("own", ["./", "$/"])
def test_inputs_reach_a_called_workflow_and_a_local_action(own):
    files = {
        "main.yml": "jobs:\n  a:\n    strategy: {matrix: {v: [1, 2]}}\n    uses: ./b.yml\n    with:\n      v: ${{ matrix.v }}\n",
        "b.yml": "on: {workflow_call: {inputs: {v: {}, folder: {default: web}}}}\njobs:\n  b:\n    steps:\n"
        "      - uses: ./act\n        with:\n          words: ${{ inputs.v }} ${{ inputs.folder }}\n",
        "act/action.yml": "inputs: {how: {default: fast}}\nruns:\n  steps:\n    - run: t ${{ inputs.words }} ${{ inputs.how }}\n",
    }
    files = {path: text.replace("uses: ./", f"uses: {own}") for path, text in files.items()}
    assert [step.run for step in jobs_of(files)["a / b"].steps] == ["t 2 web fast", "t 1 web fast"]


def test_local_workflows_and_actions_are_written_out_under_their_caller():
    job = jobs_of(FILES)["shared / web"]
    assert [(step.run, step.folder) for step in job.steps] == [("npm test", "web")]
    assert job.events == {"pull_request": {"paths": ["web/**"]}}
    assert job.reports_as("shared / web (20)") and not job.reports_as("shared / lint")


def test_a_check_is_known_by_its_jobs_name():
    jobs = jobs_of(FILES)
    assert jobs["unit"].reports_as("Python 3.10") and not jobs["unit"].reports_as("lint")
    assert jobs["lint"].reports_as("lint (ubuntu)") and not jobs["lint"].reports_as("lint-docs")


def test_a_workflow_that_github_cannot_read_has_no_jobs():
    assert jobs_of({"main.yml": "jobs: [\n"}) == jobs_of({"main.yml": "- a list\n"}) == {}


@pytest.mark.parametrize("where", ["job", "step"])
@pytest.mark.parametrize("written", ["${{ matrix.env }}", """${{ fromJSON('{"TOXENV": "docs"}') }}"""])
def test_one_expression_can_give_all_the_variables(where, written):
    parts = {"job": {"strategy": {"matrix": {"include": [{"env": {"TOXENV": "docs"}}]}}}, "step": {"run": "tox"}}
    parts[where]["env"] = written
    text = json.dumps({"on": "pull_request", "jobs": {"test": parts["job"] | {"steps": [parts["step"]]}}})
    (step,) = jobs_of({"main.yml": text})["test"].steps
    assert step.variables == {"TOXENV": "docs"}
    assert step.own_variables == (step.variables if where == "step" else {})
