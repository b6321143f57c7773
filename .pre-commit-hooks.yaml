- id: agent-check
  name: agent check
  description: Apply the rules' checks to what pre-commit is asked to look at. It needs `agent` on PATH.
  entry: agent check --pre-commit
  args: ["--"] # a file's name is not a flag; end args of your own with it too
  language: system
  require_serial: true # else each share of the files would run the run checks
  always_run: true # a commit that only deletes files can break a check too
  stages: [pre-commit]
