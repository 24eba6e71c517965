const assert = require("node:assert/strict");
const { test } = require("node:test");
const { readFlags } = require("../src/index.js");

test("reads both flags", () => {
  assert.deepEqual(readFlags(["--port", "80", "--open"]), { port: 80, open: true });
});
