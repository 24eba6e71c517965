schema_version: 1
origin: model-written
calls:
- key:
    package: path-to-regexp
    from: 6.2.1
    to: 8.2.0
    attempt: 1
  reply:
    summary: pathToRegexp no longer takes an array of keys.
    edits:
    - path: src/index.ts
      search: pathToRegexp(pattern, keys)
      replace: pathToRegexp(pattern)
  input_tokens: 4650
  output_tokens: 58
- key:
    package: path-to-regexp
    from: 6.2.1
    to: 8.2.0
    attempt: 2
  reply:
    summary: pathToRegexp now returns the expression and the keys together.
    edits:
    - path: src/index.ts
      search: import { type Key, pathToRegexp }
      replace: import { pathToRegexp }
    - path: src/index.ts
      search: |2
          const keys: Key[] = [];
          const regexp = pathToRegexp(pattern, keys);
      replace: |2
          const { regexp, keys } = pathToRegexp(pattern);
  input_tokens: 4812
  output_tokens: 126
