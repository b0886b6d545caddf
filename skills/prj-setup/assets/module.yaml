# Read by BMad's installer, which writes the answers to _bmad/config.toml. `prj setup` does the rest.
code: prj
name: PR Jangler
description: Works through a GitHub repository's pull requests, and believes nothing until it has been run.
module_version: 0.1.0

prj_repo:
  prompt: Which GitHub repository, as owner/name or a URL? Leave it empty to tell prj-setup later.
  default: ""
  result: "{value}"

prj_publish:
  prompt: Write verdicts, labels and fixes to GitHub? Start with no, and turn it on with prj-setup.
  default: "false"
  result: "{value}"
  single-select:
    - value: "false"
      label: No, work locally
    - value: "true"
      label: Yes, publish

prj_maintainer_logins:
  prompt: Whom to trust, beside everyone with triage access or more? Separate logins with commas.
  default: ""
  result: "{value}"
