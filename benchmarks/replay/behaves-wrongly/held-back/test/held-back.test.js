const assert = require("node:assert/strict");
const { test } = require("node:test");
const { merge } = require("../dist/index.js");

test("replaces a list or a map whole", () => {
  const chosen = { list: [2], map: new Map([[1, 2]]) };
  assert.deepEqual(merge({ list: [1, 1], map: new Map() }, chosen), chosen);
});
