const assert = require("node:assert/strict");
const { test } = require("node:test");
const { inviteCode, inviteLink } = require("../dist/index.js");

test("makes a new code each time", () => {
  assert.match(inviteCode(), /^[A-Z\d_-]{8}$/);
  assert.notEqual(inviteCode(), inviteCode());
});
