const assert = require("node:assert/strict");
const { test } = require("node:test");
const { paramsOf } = require("../dist/index.js");

test("reads a parameter", () => {
  assert.deepEqual(paramsOf("/users/:id", "/users/7"), { id: "7" });
});

test("gives null for another path", () => {
  assert.equal(paramsOf("/users/:id", "/teams/7"), null);
});
