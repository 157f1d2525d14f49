- id: contracts
  name: contracts
  description: Refuses a commit, or a range of them, that changes a protected path with no approved contract.
  entry: contracts check --staged
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-commit]
