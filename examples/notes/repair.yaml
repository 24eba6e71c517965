schema_version: 1
origin: model-written
calls:
- key: {package: marked, from: 3.0.8, to: 4.0.10, attempt: 1}
  reply:
    summary: marked 4 exports its function by name.
    edits:
    - path: index.js
      search: const marked = require("marked");
      replace: const { marked } = require("marked");
