const assert = require("node:assert/strict");
const { test } = require("node:test");
const { paramsOf } = require("../dist/index.js");

test("reads two parameters, and leaves them encoded", () => {
  assert.deepEqual(paramsOf("/:team/:user", "/a%20b/c"), { team: "a%20b", user: "c" });
});
