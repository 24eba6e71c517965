schema_version: 1
origin: model-written
calls:
- key:
    package: uuid
    from: 3.4.0
    to: 8.3.2
    attempt: 1
  text: '{"summary": "Deep imports are gone.", "edits": [{"path": "src/ind'
  failure: cut_off
  input_tokens: 3265
  output_tokens: 21
- key:
    package: uuid
    from: 3.4.0
    to: 8.3.2
    attempt: 2
  text: Import v4 by name from the package.
  input_tokens: 3346
  output_tokens: 11
- key:
    package: uuid
    from: 3.4.0
    to: 8.3.2
    attempt: 3
  reply:
    summary: Deep imports are gone, so import v4 by name.
    edits:
    - path: src/index.js
      search: const uuid = require("uuid/v4");
      replace: 'const { v4: uuid } = require("uuid");'
  input_tokens: 3368
  output_tokens: 66
