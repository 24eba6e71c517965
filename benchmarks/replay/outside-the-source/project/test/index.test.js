const assert = require("node:assert/strict");
const { test } = require("node:test");
const { render } = require("../src/index.js");

test("renders emphasis", () => {
  assert.equal(render("*yes*"), "<p><em>yes</em></p>");
});
