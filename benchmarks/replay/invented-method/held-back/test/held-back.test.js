const assert = require("node:assert/strict");
const { test } = require("node:test");
const { readSettings } = require("../dist/index.js");

test("names the line of a fault", () => {
  assert.throws(() => readSettings("title: Docs\nport: @80"), /bad settings at line 2/);
});
