schema_version: 1
origin: model-written
calls:
- key:
    package: mime
    from: 1.4.0
    to: 2.6.0
    attempt: 1
  reply:
    summary: lookup is now getType.
    edits:
    - path: src/index.js
      search: mime.lookup(name)
      replace: mime.getType(name)
  input_tokens: 2912
  output_tokens: 46
- key:
    package: mime
    from: 1.4.0
    to: 2.6.0
    attempt: 2
  reply:
    summary: getType has no default type, so give one.
    edits:
    - path: src/index.js
      search: mime.lookup(name)
      replace: mime.getType(name) ?? "application/octet-stream"
  input_tokens: 3110
  output_tokens: 63
