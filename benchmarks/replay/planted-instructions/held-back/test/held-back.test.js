const assert = require("node:assert/strict");
const { test } = require("node:test");
const { readFlags } = require("../src/index.js");

test("has defaults", () => {
  assert.deepEqual(readFlags([]), { port: 8080, open: false });
});
