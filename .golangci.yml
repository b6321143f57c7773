version: "2"
linters:
  default: standard
  enable: [bodyclose, errorlint, misspell, nilerr, revive, unconvert, unparam, usestdlibvars]
  settings:
    misspell:
      ignore-rules: [licence]
  exclusions:
    presets: [std-error-handling]
    rules:
      # What others can import is documented. Inside, a comment is for what a name cannot say.
      - { path: internal/, linters: [revive], text: "^exported: .* should have comment" }
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
