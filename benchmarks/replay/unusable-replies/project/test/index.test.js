const assert = require("node:assert/strict");
const { test } = require("node:test");
const { openTicket } = require("../src/index.js");

test("gives each ticket its own id", () => {
  assert.notEqual(openTicket("a").id, openTicket("a").id);
});
