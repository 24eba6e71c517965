// Jest: a reporter, added to the resolved configuration, whatever program starts Jest.
"use strict";
const Module = require("module");
const only = require("./only.cjs");
const { begin, describe, leave, quietly } = require("./record.cjs");

const STATUS = { passed: "passed", failed: "failed" };

class Reporter {
  onRunStart() {
    quietly(() => {
      this.run = begin("jest");
      leave();
    });
  }

  onTestResult(_, result) {
    if (this.run) this.run.guard(() => report(this.run, result));
  }

  onRunComplete(_, all) {
    const done = all.numPassedTestSuites + all.numFailedTestSuites + all.numPendingTestSuites;
    if (this.run) quietly(() => this.run.end(done >= all.numTotalTestSuites));
    this.run = null;
  }

  getLastError() {}
}

function report(run, { testFilePath: file, testResults, testExecError, failureMessage }) {
  for (const test of testResults) {
    run.test({
      file,
      titles: [...test.ancestorTitles, test.title],
      status: STATUS[test.status] || "skipped",
      line: test.location && test.location.line,
      error: (test.failureMessages || []).join("\n"),
      retried: test.invocations > 1,
    });
  }
  if (testExecError) {
    const error = testExecError.message ? describe(testExecError) : failureMessage;
    run.test({ file, titles: [], status: "failed", error, suite: true });
  }
}

function withReporter(configs) {
  const globalConfig = only.jest(configs.globalConfig);
  const reporters = [...(globalConfig.reporters || [["default", {}]]), [__filename, {}]];
  return { ...configs, globalConfig: Object.freeze({ ...globalConfig, reporters }) };
}

function wrap(config) {
  const { readConfigs } = config;
  if (!readConfigs || readConfigs.wrapped) return;
  config.readConfigs = function () {
    const configs = readConfigs.apply(this, arguments);
    return configs.then ? configs.then(withReporter) : withReporter(configs);
  };
  config.readConfigs.wrapped = true;
}

Reporter.watch = () => {
  const load = Module._load;
  Module._load = function (request) {
    const loaded = load.apply(this, arguments);
    if (request === "jest-config") quietly(wrap, loaded);
    return loaded;
  };
};

module.exports = Reporter;
