const assert = require("node:assert/strict");
const { test } = require("node:test");
const { signIn, signOut, signOutAll, userOf } = require("../dist/index.js");

test("keeps two sessions at most", () => {
  for (const session of ["a", "b", "c"]) signIn(session, "user");
  assert.deepEqual(["a", "b", "c"].map(userOf), [undefined, "user", "user"]);
});
