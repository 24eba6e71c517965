const assert = require("node:assert/strict");
const { test } = require("node:test");
const { openTicket } = require("../src/index.js");

test("the id is a random UUID", () => {
  assert.match(openTicket("a").id, /^[\da-f]{8}-[\da-f]{4}-4[\da-f]{3}-[\da-f]{4}-[\da-f]{12}$/);
});
