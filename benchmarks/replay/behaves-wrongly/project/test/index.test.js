const assert = require("node:assert/strict");
const { test } = require("node:test");
const { merge } = require("../dist/index.js");

test("merges nested options", () => {
  assert.deepEqual(merge({ log: { to: "a" } }, { log: { level: 1 } }), { log: { to: "a", level: 1 } });
});

test("replaces a date whole", () => {
  assert.deepEqual(merge({ since: new Date(0) }, { since: new Date(1) }), { since: new Date(1) });
});
