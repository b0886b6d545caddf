# Written by `prj setup --write-actions`. Run that again to move to another release of PR Jangler.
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
    outputs:
      saved: ${{ steps.save.outcome }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"
      - name: Install the sandbox
        run: |
          sudo apt-get update -q
          sudo apt-get install -qy bubblewrap
          # Ubuntu denies user namespaces to unprivileged programs, and bubblewrap is made of them.
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
          bwrap --unshare-all --ro-bind / / true
      - name: Install PR Jangler
        run: |
          python -I -m venv "$RUNNER_TEMP/prj"
{% endraw %}
          "$RUNNER_TEMP/prj/bin/pip" install -q "{{ release }}"
{% raw %}
      # Should the cache be lost, the tests run again and the comments are found by their markers.
      - name: Restore the queue
        uses: actions/cache/restore@v6
        with:
          path: _bmad-output/pr-workflow
          key: pr-jangler-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: pr-jangler-
      - name: Look for work
        id: look
        env:
          GH_TOKEN: ${{ secrets.PRJ_TOKEN || github.token }}
        run: |
          "$RUNNER_TEMP/prj/bin/prj" discover || true # the drain tries again, and reports what fails
          "$RUNNER_TEMP/prj/bin/python" -I -m prj_orchestrator.scheduler.actions_cache due >>"$GITHUB_OUTPUT" || true
      - name: Restore the environments and toolchains
        id: restore
        if: steps.look.outputs.due == 'true'
        uses: actions/cache/restore@v6
        with:
          path: |
            _bmad-output/pr-workflow/environments/*-*
            _bmad-output/pr-workflow/toolchains/*-*
          key: prj-environments-${{ github.run_id }}
          restore-keys: prj-environments-
      - name: Work through the backlog
        id: drain
        env: # add the mail password, a model's key or a registry's login here
          GH_TOKEN: ${{ secrets.PRJ_TOKEN || github.token }}
        run: |
          trap '"$RUNNER_TEMP/prj/bin/python" -I -m prj_orchestrator.scheduler.actions_cache trim >>"$GITHUB_OUTPUT"' EXIT
{% endraw %}
          "$RUNNER_TEMP/prj/bin/prj" run --project-root . --drain --max-minutes {{ minutes }}
{% raw %}
      - name: Save the environments and toolchains, if they have changed
        id: save
        if: >-
          always() && steps.restore.outcome == 'success' && steps.drain.outputs.kept &&
          !contains(steps.restore.outputs.cache-matched-key, steps.drain.outputs.kept)
        uses: actions/cache/save@v6
        with:
          path: |
            _bmad-output/pr-workflow/environments/*-*
            _bmad-output/pr-workflow/toolchains/*-*
          key: prj-environments-${{ steps.drain.outputs.kept }}-${{ github.run_id }}-${{ github.run_attempt }}
      - name: Leave all that is large out of the queue's cache
        if: always()
        run: rm -rf _bmad-output/pr-workflow/{mirror.git,submodules.git,histories,worktrees,spare-worktrees,toolchains,environments/*-*}
      - name: Save the queue
        if: always() && steps.look.outcome == 'success'
        uses: actions/cache/save@v6
        with:
          path: _bmad-output/pr-workflow
          key: pr-jangler-${{ github.run_id }}-${{ github.run_attempt }}

  # A cache cannot be replaced, and old ones would crowd out the project's own. This is a job by itself so that the
  # token beside other people's code cannot control workflows. It is billed a minute, so it does not follow every run.
  tidy:
    needs: heartbeat
    if: always() && needs.heartbeat.result != 'skipped' && (needs.heartbeat.outputs.saved == 'success' || endsWith(github.run_number, '00') || endsWith(github.run_number, '50'))
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      actions: write
    steps:
      - name: Delete our caches, but for the newest of each kind
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          caches="repos/$GITHUB_REPOSITORY/actions/caches"
          for kind in pr-jangler- prj-environments-; do
            old=$(gh api -X GET "$caches" -f key="$kind" -f ref="$GITHUB_REF" -f sort=created_at -f direction=desc -f per_page=100 --jq '.actions_caches[1:][].id')
            for id in $old; do gh api -X DELETE "$caches/$id"; done
          done
{%- endraw %}
