# The hook takes its files from `args` and not from the commit: a changed file can conflict with an unchanged one.
- id: workbench-verify
  name: Verify rules
  description: Checks rule files and state machines for conflicts, together where they bear on each other.
  entry: workbench verify
  args: ["**/*.workbench.json"]
  language: python
  pass_filenames: false
  always_run: true
