schema_version: 1
origin: model-written
calls:
- key:
    package: lru-cache
    from: 7.18.3
    to: 10.4.3
    attempt: 1
  reply:
    summary: Import the class by name, and call delete and clear.
    edits:
    - path: src/index.ts
      search: import LRUCache from
      replace: import { LRUCache } from
    - path: src/index.ts
      search: users.del(
      replace: users.delete(
    - path: src/index.ts
      search: users.reset()
      replace: users.clear()
  input_tokens: 9671
  output_tokens: 112
