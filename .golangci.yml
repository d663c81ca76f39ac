version: "2"
run:
  build-tags: [slow, opencl]
linters:
  enable: [errorlint, gocritic, ineffassign, makezero, misspell, nolintlint, predeclared, unconvert, unparam, usestdlibvars, wastedassign]
  settings:
    misspell:
      mode: restricted
    staticcheck:
      dot-import-whitelist: [github.com/hpclog/hpclog/tests/harness]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
