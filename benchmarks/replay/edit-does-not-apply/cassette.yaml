schema_version: 1
origin: model-written
calls:
- key:
    package: minimatch
    from: 3.0.4
    to: 9.0.5
    attempt: 1
  reply:
    summary: Call the named export.
    edits:
    - path: src/index.js
      search: minimatch(path,
      replace: minimatch.minimatch(path,
  input_tokens: 8288
  output_tokens: 47
- key:
    package: minimatch
    from: 3.0.4
    to: 9.0.5
    attempt: 2
  reply:
    summary: Load the named export in one place.
    edits:
    - path: src/glob.js
      search: ''
      replace: |
        exports.minimatch = require("minimatch").minimatch;
    - path: src/index.js
      search: const minimatch = require("minimatch");
      replace: const { minimatch } = require("./glob.js");
  input_tokens: 8408
  output_tokens: 103
