const fs = require("node:fs");
const path = require("node:path");
const marked = require("marked");
const minimist = require("minimist");
const mkdirp = require("mkdirp");

exports.publish = (argv) => {
  const { out, text } = minimist(argv);
  mkdirp.sync(path.dirname(out));
  fs.writeFileSync(out, marked(text));
};
