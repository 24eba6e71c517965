// Writes one file of JSON lines for each run of a test runner.
"use strict";
// Taken now, because tests replace them with mocks.
const { existsSync, openSync, writeSync } = require("fs");
const { stringify } = JSON;
const { hrtime } = process;
const { Buffer } = require("buffer");
const { setTimeout } = require("timers");

const keepGoing = existsSync(`${__dirname}/keep-going`);
const option = `--require ${stringify(`${__dirname}/preload.cjs`)}`;
const watcher = existsSync(`${__dirname}/watch/plan.json`) && `${__dirname}/watch/start.cjs`;
const waitsForHandles = /(^|\/)(jest|_?mocha)(\.js)?$/.test(process.argv[1] || "");
const LINGER_MS = 30000;
let current = null;

function quietly(action, a, b, c, d) {
  try {
    action(a, b, c, d);
  } catch (_) {
    // A run that could not be recorded has no end, so it is never taken for a whole one.
  }
}

// What the tests start is their own business, even if it is a runner with failing fixtures.
// Only the watcher of packages stays, since the project's code runs in those processes.
function leave() {
  const { env } = process;
  const rest = (env.NODE_OPTIONS || "").split(option).join(watcher ? `--require ${stringify(watcher)}` : "").trim();
  if (rest) env.NODE_OPTIONS = rest;
  else delete env.NODE_OPTIONS;
  if (env.PATH) env.PATH = env.PATH.split(`${__dirname}/bin:`).join("");
}

// Lets the steps behind `&&` run. The failures are on record, and count whatever the exit code.
function exitWithZero() {
  let crashed = false;
  process.on("uncaughtExceptionMonitor", () => (crashed = true));
  keepWrapped("emit", (emit) => function (type) {
    const result = emit.apply(this, arguments);
    if (type === "exit" && !crashed) process.exitCode = 0;
    return result;
  });
  keepWrapped("reallyExit", (exit) => (code) => exit.call(process, crashed ? code : 0));
}

// The package signal-exit puts back the methods that it saw when it was loaded.
function keepWrapped(name, wrap) {
  let method = wrap(process[name]);
  const set = (other) => (method = wrap(other));
  Object.defineProperty(process, name, { configurable: true, get: () => method, set });
}

const text = (value, limit) => Buffer.from(String(value || "").slice(0, limit)).toString();

function describe(error) {
  if (!error || typeof error !== "object") return String(error);
  const [message, stack] = [String(error.message || ""), String(error.stack || "")];
  return stack.includes(message) ? stack : `${message}\n${stack}`;
}

class Run {
  constructor(runner) {
    const started = hrtime.bigint().toString().padStart(24, "0");
    this.file = openSync(`${__dirname}/../results/${started}-${process.pid}`, "ax");
    this.unwritten = "";
    this.failed = false;
    this.write({ event: "begin", runner });
  }

  write(record) {
    this.unwritten += `${stringify(record)}\n`;
    quietly(() => {
      writeSync(this.file, this.unwritten);
      this.unwritten = "";
    });
  }

  // `suite` marks the result of a whole file, a group or a hook.
  test({ file, titles, status, line, error, suite, retried }) {
    if (status === "failed") this.failed = true;
    const whole = String(error || "");
    this.write({
      event: "test",
      file: text(file, 4096),
      titles: titles.map((title) => text(title, 1000)),
      status,
      line: Number.isInteger(line) ? line : null,
      error: text(whole.length > 6000 ? `${whole.slice(0, 3000)}\n${whole.slice(-3000)}` : whole),
      suite: Boolean(suite),
      retried: Boolean(retried),
    });
  }

  end(complete) {
    current = null;
    if (!complete || this.lost) return;
    this.write({ event: "end" });
    if (keepGoing && this.failed && !this.unwritten) exitWithZero();
    // Failed tests often leave a connection open, for which these runners would wait for ever.
    if (this.failed && waitsForHandles) setTimeout(() => process.exit(1), LINGER_MS).unref();
  }

  // For a runner's callbacks, which must never see an error of ours.
  guard(action) {
    try {
      action();
    } catch (_) {
      this.lost = true;
    }
  }
}

// Null inside another run: that is a test at work, not a part of the suite.
function begin(runner) {
  return current ? null : (current = new Run(runner));
}

module.exports = { begin, describe, leave, quietly, watcher };
