// node:test. A second --test-reporter would clash with the script's own, so this hears the events.
"use strict";
const { resolve } = require("path");
const { begin, describe, leave } = require("./record.cjs");

// The process that runs one file only says whether it got to its end. Its parent has the results.
const isChild = Boolean(process.env.NODE_TEST_CONTEXT);
const flags = process.execArgv.join(" ");
const hasChildren = process.execArgv.includes("--test") && !/isolation[= ]none/.test(flags);
const folder = process.cwd();
const streams = new WeakMap();

function result({ run, titles, stderr }, type, data) {
  const { error, type: kind } = data.details || {};
  const isFile = data.nesting === 0 && resolve(folder, data.name) === (data.file || data.name);
  const file = isFile ? resolve(folder, data.name) : data.file;
  const skipped = [data.skip, data.todo].some((mark) => mark !== undefined && mark !== false);
  const status = skipped ? "skipped" : type === "test:pass" ? "passed" : "failed";
  if (kind === "suite" && status !== "failed") return;
  if (error && error.failureType === "subtestsFailed" && !isFile) return;
  const printed = isFile && (stderr.get(file) || "");
  run.test({
    file,
    titles: isFile ? [] : [...titles.slice(0, data.nesting), data.name],
    status,
    line: isFile ? null : data.line,
    error: status === "failed" && (printed || describe((error && error.cause) || error)),
    suite: isFile || kind === "suite",
  });
}

function hear(state, type, data) {
  if (type === "test:plan" && data.nesting === 0) {
    state.run.end(true);
    state.run = null;
  } else if (isChild) {
    return;
  } else if (type === "test:start") {
    state.titles[data.nesting] = data.name;
  } else if (type === "test:stderr") {
    const file = resolve(folder, data.file);
    const line = data.message.replace(/\n?$/, "\n");
    state.stderr.set(file, ((state.stderr.get(file) || "") + line).slice(-6000));
  } else if (type === "test:pass" || type === "test:fail") {
    result(state, type, data);
  }
}

module.exports = (emitter, type, data) => {
  if (!type.startsWith("test:") || emitter.constructor.name !== "TestsStream") return;
  if (!streams.has(emitter)) {
    streams.set(emitter, { run: begin("node:test"), titles: [], stderr: new Map() });
    if (!hasChildren) leave();
  }
  const state = streams.get(emitter);
  if (state.run) state.run.guard(() => hear(state, type, data));
};
