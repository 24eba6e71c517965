const assert = require("node:assert/strict");
const { test } = require("node:test");
const { headersFor } = require("../src/index.js");

test("knows a page", () => {
  assert.equal(headersFor("index.html")["content-type"], "text/html");
});

test("sends an unknown file as bytes", () => {
  assert.equal(headersFor("data.unheard-of")["content-type"], "application/octet-stream");
});
