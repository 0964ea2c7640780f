version: "2"
run:
  timeout: 10m
  allow-serial-runners: true
linters:
  default: standard
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
