// Loaded into every Node process of a test script. It only listens, and fails silently.
"use strict";
const { EventEmitter } = require("events");
const { quietly, leave, watcher } = require("./record.cjs");

function listen(watchers) {
  const original = EventEmitter.prototype.emit;
  EventEmitter.prototype.emit = function emit(type, first, second) {
    if (typeof type === "string") {
      for (let n = 0; n < watchers.length; n++) quietly(watchers[n], this, type, first, second);
    }
    return original.apply(this, arguments);
  };
}

if (watcher) quietly(require, watcher);

quietly(() => {
  if (!require("worker_threads").isMainThread || process.env.MOCHA_WORKER_ID) return;
  const nodeTest = require("./node-test.cjs");
  const only = require("./only.cjs");
  if (process.env.NODE_TEST_CONTEXT) {
    leave();
    only.nodeTest();
    return listen([nodeTest]);
  }
  const program = require("path").basename(process.argv[1] || "");
  // Yarn puts a `node` of its own first on PATH, which starts process.execPath.
  if (/^yarn(pkg|-[\d.]+)?(\.c?js)?$/.test(program)) process.execPath = `${__dirname}/bin/node`;
  // Nx starts Vitest inside a process of its own.
  if (/^(vitest|run-executor\.js$)/.test(program)) require("./vitest.cjs")();
  if (/^vitest/.test(program)) only.vitest();
  require("./jest.cjs").watch();
  listen([nodeTest, require("./mocha.cjs")]);
});
