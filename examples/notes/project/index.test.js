const assert = require("node:assert/strict");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { test } = require("node:test");
const { publish } = require("./index.js");

test("writes a note as HTML", () => {
  const out = path.join(fs.mkdtempSync(path.join(os.tmpdir(), "notes-")), "site", "note.html");
  publish(["--out", out, "--text", "*Hello*"]);
  assert.equal(fs.readFileSync(out, "utf8"), "<p><em>Hello</em></p>\n");
});
