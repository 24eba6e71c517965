// For a narrow run: has each runner leave out all but a few test files.
"use strict";
const { existsSync, readFileSync } = require("fs");

const list = `${__dirname}/only.json`;
const files = existsSync(list) ? JSON.parse(readFileSync(list, "utf8")) : null;

exports.jest = (globalConfig) =>
  files ? { ...globalConfig, runTestsByPath: true, nonFlagArgs: files, passWithNoTests: true } : globalConfig;

exports.vitest = () => {
  if (files) process.argv.push(...files, "--passWithNoTests");
};

// Every file is still loaded, since any of them may hold hooks for all.
exports.mocha = (root) => {
  if (!files) return;
  root.suites = root.suites.filter((suite) => files.includes(suite.file));
  root.tests = root.tests.filter((test) => files.includes(test.file));
};

// In the process that node:test has started for one file.
exports.nodeTest = () => {
  if (files && process.argv[1] && !files.includes(process.argv[1])) process.exit(0);
};
