const assert = require("node:assert/strict");
const { test } = require("node:test");
const { select } = require("../src/index.js");

test("sees hidden files", () => {
  assert.deepEqual(select([".a.js", ".b.js"], "*.js", "*b.js"), [".a.js"]);
});
