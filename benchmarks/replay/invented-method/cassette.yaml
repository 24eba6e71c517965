schema_version: 1
origin: model-written
calls:
- key:
    package: yaml
    from: 1.10.2
    to: 2.8.1
    attempt: 1
  reply:
    summary: An error now gives its line by a method.
    edits:
    - path: src/index.ts
      search: error.linePos?.start.line
      replace: error.getLineNumber()
  input_tokens: 26500
  output_tokens: 55
- key:
    package: yaml
    from: 1.10.2
    to: 2.8.1
    attempt: 2
  reply:
    summary: I find no method that gives the line.
    edits: []
  input_tokens: 26666
  output_tokens: 21
