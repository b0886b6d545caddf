- id: prj-check
  name: PR Jangler
  description: Gives the verdict on the commits that are being pushed.
  # pre-commit names no last commit when the push holds the whole history.
  entry: sh -c 'exec prj check --allow-empty "${PRE_COMMIT_TO_REF:-${PRE_COMMIT_LOCAL_BRANCH:-HEAD}}"'
  language: python
  stages: [pre-push]
  minimum_pre_commit_version: 3.2.0
  always_run: true
  pass_filenames: false
  verbose: true # a ready verdict may have findings too
