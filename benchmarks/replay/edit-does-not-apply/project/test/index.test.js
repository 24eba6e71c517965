const assert = require("node:assert/strict");
const { test } = require("node:test");
const { select } = require("../src/index.js");

test("keeps what is included and not excluded", () => {
  assert.deepEqual(select(["a.js", "a.md", "b.js"], "*.js", "b.*"), ["a.js"]);
});
