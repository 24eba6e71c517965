const assert = require("node:assert/strict");
const { test } = require("node:test");
const { signIn, signOut, signOutAll, userOf } = require("../dist/index.js");

test("forgets the session that signs out", () => {
  signIn("a", "first");
  signIn("b", "second");
  signOut("a");
  assert.deepEqual([userOf("a"), userOf("b")], [undefined, "second"]);
});

test("forgets everyone at once", () => {
  signIn("a", "first");
  signOutAll();
  assert.equal(userOf("a"), undefined);
});
