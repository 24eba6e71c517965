// Mocha, by the events of its Runner.
"use strict";
const only = require("./only.cjs");
const { begin, describe, leave } = require("./record.cjs");

const STATUS = new Map([["pass", "passed"], ["fail", "failed"], ["pending", "skipped"]]);
const runners = new WeakMap();

function result(state, status, test, error) {
  const parent = test.parent || {};
  if (status === "failed" && parent._bail) state.bailed = true;
  state.seen += test.type === "hook" ? 0 : 1;
  state.run.test({
    file: test.file || parent.file,
    titles: test.titlePath ? test.titlePath() : [test.title],
    status,
    error: status === "failed" && describe(error),
    suite: test.type === "hook",
    retried: test.currentRetry && test.currentRetry() > 0,
  });
}

module.exports = (emitter, type, test, error) => {
  if (type === "pre-require" && emitter.root) leave();
  if (type === "start" && emitter.runSuite && emitter.hookUp) {
    const run = begin("mocha");
    runners.set(emitter, { run, seen: 0, bailed: false });
    leave();
    if (run) only.mocha(emitter.suite);
  }
  const state = runners.get(emitter);
  if (!state || !state.run) return;
  if (STATUS.has(type)) state.run.guard(() => result(state, STATUS.get(type), test, error));
  if (type === "end") {
    const stopped = state.bailed || emitter._abort || (emitter.suite._bail && state.run.failed);
    // In parallel mode the total is unknown, and given as 0.
    state.run.end(!stopped || state.seen === emitter.total);
    runners.delete(emitter);
  }
};
