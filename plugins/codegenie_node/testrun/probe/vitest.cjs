// Vitest: a reporter, added to the list that Vitest makes of the project's own.
"use strict";
const { begin, describe, leave, quietly } = require("./record.cjs");

const STATUS = { pass: "passed", fail: "failed" };

function walk(run, task, file, titles) {
  const result = task.result || {};
  const errors = result.errors || (result.error ? [result.error] : []);
  const frame = ((errors[0] || {}).stacks || []).find((place) => place.file === file);
  const common = { file, titles, line: frame && frame.line, error: errors.map(describe).join("\n") };
  if (!task.tasks) {
    const status = STATUS[result.state] || "skipped";
    return run.test({ ...common, status, retried: result.retryCount > 0 });
  }
  if (result.state === "fail" && errors.length) {
    run.test({ ...common, status: "failed", suite: true });
  }
  for (const child of task.tasks) walk(run, child, file, [...titles, child.name]);
}

function reporter() {
  let run, config;
  function finish(files = [], errors = []) {
    if (!run) return;
    run.guard(() => {
      for (const file of files) walk(run, file, file.filepath, []);
      for (const error of config.dangerouslyIgnoreUnhandledErrors ? [] : errors) {
        const [file, titles] = [error.VITEST_TEST_PATH, ["unhandled error"]];
        run.test({ file, titles, status: "failed", error: describe(error), suite: true });
      }
    });
    quietly(() => run.end(!(config.bail && run.failed)));
    run = null;
  }
  return {
    onInit(vitest) {
      quietly(() => {
        config = vitest.config;
        run = begin("vitest");
        leave();
      });
    },
    onFinished: finish, // up to Vitest 3
    onTestRunEnd: (modules, errors) => finish(modules.map((module) => module.task), errors),
  };
}

// A --reporter flag would displace the reporters of the config file, whose output a later step
// may need, and an ES module can't be patched. But every version gathers them with Promise.all.
module.exports = () => {
  const { all } = Promise;
  Promise.all = function (items) {
    if (!/\bat createReporters\b/.test(String(new Error().stack).split("\n")[2])) {
      return all.call(this, items);
    }
    Promise.all = all;
    return all.call(this, [...items, reporter()]);
  };
};
