# Written by `prj setup --write-actions`. It runs the copy of PR Jangler in .claude/skills/ on the default branch.
# Give it no pull_request_target trigger and no checkout of a PR: a PR's code belongs in the sandbox alone.
name: PR Jangler

on:
  schedule:
    - cron: "{{ '2' if minutes == 60 else '2-59/%d' | format(minutes) }} * * * *" # off the hour, when GitHub drops fewest runs
  workflow_dispatch:

permissions: {}

concurrency:
  group: pr-jangler
  cancel-in-progress: false

jobs:
  heartbeat:
    if: github.ref_name == github.event.repository.default_branch || github.event_name == 'schedule'
    runs-on: ubuntu-24.04
    timeout-minutes: {{ minutes + 45 }}
    permissions:
      contents: write # only to push prj/auto-fix/ branches
      pull-requests: write # comments, labels and fix PRs
      actions: read # which workflow and event each check belongs to, and a failed job's log
      checks: read
      issues: read # those that a PR closes
      statuses: read
{% raw %}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install the sandbox and the Python packages
        run: |
          sudo apt-get update -q
          sudo apt-get install -qy bubblewrap
          # Ubuntu denies user namespaces to unprivileged programs, and bubblewrap is made of them.
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
          bwrap --unshare-all --ro-bind / / true
          python .claude/skills/prj-orchestrator/scripts/prj_core/launch.py >"$RUNNER_TEMP/requirements.txt"
          python -m pip install -r "$RUNNER_TEMP/requirements.txt"
      # Should the cache be lost, the tests run again and the comments are found by their markers.
      - name: Restore the queue
        uses: actions/cache/restore@v4
        with:
          path: _bmad-output/pr-workflow
          key: pr-jangler-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: pr-jangler-
      - name: Work through the backlog
        env:
          GH_TOKEN: ${{ github.token }}
{% endraw %}
        run: python .claude/skills/prj-orchestrator/scripts/run.py --project-root . --drain --progress --max-minutes {{ minutes }}
{% raw %}
      - name: Leave the mirror, worktrees and environments out of the cache
        if: always()
        run: rm -rf _bmad-output/pr-workflow/{mirror.git,submodules.git,spare-worktrees,environments/*-*}
      - name: Save the queue
        if: always()
        uses: actions/cache/save@v4
        with:
          path: _bmad-output/pr-workflow
          key: pr-jangler-${{ github.run_id }}-${{ github.run_attempt }}
{%- endraw %}
