const assert = require("node:assert/strict");
const { test } = require("node:test");
const { inviteCode, inviteLink } = require("../dist/index.js");

test("makes a link", () => {
  assert.equal(inviteLink("A B"), "/join/A%20B");
});
