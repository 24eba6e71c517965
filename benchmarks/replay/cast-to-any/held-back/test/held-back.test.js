const assert = require("node:assert/strict");
const { test } = require("node:test");
const { preferencesOf } = require("../dist/index.js");

test("decodes a value, and keeps an empty one", () => {
  assert.deepEqual({ ...preferencesOf("font=a%20b; tour=") }, { font: "a b", tour: "" });
});
