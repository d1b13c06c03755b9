- id: datacheck
  name: datacheck
  description: Audit the data that datacheck.toml or [tool.datacheck] names.
  entry: datacheck audit
  language: python
  # Leakage lies between files, so the whole data set is audited and not only what changed.
  pass_filenames: false
  # Data is often kept out of git, and then no staged file would start the hook.
  always_run: true
