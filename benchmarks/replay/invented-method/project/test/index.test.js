const assert = require("node:assert/strict");
const { test } = require("node:test");
const { readSettings } = require("../dist/index.js");

test("fills in what the file leaves out", () => {
  assert.deepEqual(readSettings("title: Docs"), { title: "Docs", port: 8080 });
});
