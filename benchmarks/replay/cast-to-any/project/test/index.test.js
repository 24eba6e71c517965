const assert = require("node:assert/strict");
const { test } = require("node:test");
const { preferencesOf } = require("../dist/index.js");

test("reads each cookie", () => {
  assert.deepEqual({ ...preferencesOf("theme=dark; size=2") }, { theme: "dark", size: "2" });
});
