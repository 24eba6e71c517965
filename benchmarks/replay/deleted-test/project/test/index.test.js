const assert = require("node:assert/strict");
const { test } = require("node:test");
const { frontMatter } = require("../src/index.js");

test("reads the fields before the text", () => {
  assert.deepEqual(frontMatter("---\ntitle: Hello\n---\nText"), { title: "Hello" });
});

test("gives no fields for plain text", () => {
  assert.deepEqual(frontMatter("Text"), {});
});
