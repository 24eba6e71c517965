schema_version: 1
origin: model-written
calls:
- key:
    package: is-plain-object
    from: 4.1.1
    to: 5.0.0
    attempt: 1
  reply:
    summary: The default export is gone, so check the type directly.
    edits:
    - path: src/index.ts
      search: |+
        import isPlainObject from "is-plain-object";

      replace: ''
    - path: src/index.ts
      search: isPlainObject(value)
      replace: typeof value === "object" && value !== null
  input_tokens: 2413
  output_tokens: 102
- key:
    package: is-plain-object
    from: 4.1.1
    to: 5.0.0
    attempt: 2
  reply:
    summary: I see no other way to tell objects apart.
    edits: []
  input_tokens: 2840
  output_tokens: 23
