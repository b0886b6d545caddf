from prj_core.formats.workflows import UNKNOWN, read_jobs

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


def test_comments_are_no_commands_and_aliases_are_followed():
    jobs = jobs_of(FILES)
    assert jobs["lint"].commands == ["ruff check .", "mypy ."]
    assert jobs["again"].commands == jobs["unit"].commands == [f"tox -e py{UNKNOWN} -- {UNKNOWN}"]
    assert (jobs["again"].may_fail, jobs["unit"].may_fail, jobs["unit"].has_services) == (True, False, True)


def test_a_step_appears_for_each_leg_of_the_matrix_in_its_folder():
    steps = [(step.run.split()[2], step.folder) for step in jobs_of(FILES)["unit"].steps]
    assert steps == [("py3.9", "server"), ("py3.10", "server")]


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
