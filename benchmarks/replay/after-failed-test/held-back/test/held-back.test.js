const assert = require("node:assert/strict");
const { test } = require("node:test");
const { headersFor } = require("../src/index.js");

test("knows an image in a folder", () => {
  assert.equal(headersFor("img/LOGO.PNG")["content-type"], "image/png");
});
