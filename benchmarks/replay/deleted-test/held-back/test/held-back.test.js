const assert = require("node:assert/strict");
const { test } = require("node:test");
const { frontMatter } = require("../src/index.js");

test("reads a list", () => {
  assert.deepEqual(frontMatter("---\ntags: [a, b]\n---"), { tags: ["a", "b"] });
});
