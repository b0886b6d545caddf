name: PR Jangler check
description: Gives the verdict on a pull request, as annotations and a job summary. It writes nothing to the repository.

inputs:
  token:
    description: Reads the PR, its issue and its checks. The PR's code never sees it.
    default: ${{ github.token }}
  fail:
    description: Whether the step fails when the PR is not ready.
    default: "true"

runs:
  using: composite
  steps:
    - name: Refuse other events
      if: github.event_name != 'pull_request'
      shell: bash
      run: |
        echo "::error::Start this action with 'on: pull_request'. Other events name no PR, or give its job more than a read-only token."
        exit 1
    - name: Install the sandbox
      shell: bash
      run: |
        sudo apt-get update -q
        sudo apt-get install -qy bubblewrap
        # Ubuntu denies user namespaces to unprivileged programs, and bubblewrap is made of them.
        sudo sysctl -e -w kernel.apparmor_restrict_unprivileged_userns=0
    - name: Install PR Jangler
      shell: bash
      run: |
        python3 -I -m venv "$RUNNER_TEMP/prj"
        "$RUNNER_TEMP/prj/bin/pip" install -q "$GITHUB_ACTION_PATH/../../.."
    - name: Check the PR
      shell: bash
      env:
        GH_TOKEN: ${{ inputs.token }}
        GH_ENTERPRISE_TOKEN: ${{ inputs.token }}
        PR_URL: ${{ github.event.pull_request.html_url }}
        FAIL: ${{ inputs.fail }}
      run: |
        status=0
        "$RUNNER_TEMP/prj/bin/prj" check "$PR_URL" --format github || status=$?
        if [ "$status" = 3 ] && [ "$FAIL" = false ]; then status=0; fi
        exit "$status"
