const assert = require("node:assert/strict");
const { test } = require("node:test");
const { render } = require("../src/index.js");

test("keeps a line break", () => {
  assert.equal(render("a\nb"), "<p>a<br>b</p>");
});
