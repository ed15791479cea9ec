- id: gfc-dbt
  name: gfc dbt
  description: Keeps a dbt project's .sql models in step with their .gfsql sources.
  entry: gfc dbt --hook
  language: python
  # A file filter would miss a deleted source, and a change of targets.
  always_run: true
  pass_filenames: false
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: "3.2.0"
