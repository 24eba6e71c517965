const assert = require("node:assert/strict");
const { test } = require("node:test");
const { readSite } = require("../dist/index.js");

test("fills in what the file leaves out", () => {
  assert.deepEqual(readSite("title: Docs"), { title: "Docs", port: 8080 });
});

test("refuses a file that is not YAML", () => {
  assert.throws(() => readSite("title: [Docs"), /bad settings/);
});
