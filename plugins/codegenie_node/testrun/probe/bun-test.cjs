// Runs `bun test` and reads its report as it goes by. Arguments: Bun, then Bun's own.
// The JUnit file of Bun 1.3 lacks the errors, and the files that fail to load.
"use strict";
const { spawn } = require("child_process");
const { existsSync } = require("fs");
const { constants } = require("os");
const { resolve } = require("path");
const { createInterface } = require("readline");
const { begin, leave } = require("./record.cjs");

const WORDS = { "(pass)": "passed", "(fail)": "failed", "(skip)": "skipped", "(todo)": "skipped" };
const SIGNS = { "✓": "passed", "✗": "failed", "»": "skipped", "✎": "skipped" };
const RESULT = /^(\S+)(?: (.*?))??( \(attempt \d+\))?(?: \[[\d.]+m?s\])?$/;
const HOOK = /^(\(unnamed\)|(before|after)(All|Each))$/;
const COLOUR = /\x1b\[[\d;?]*[A-Za-z]/g;
const KEPT_LINES = 200;

class Report {
  constructor(run) {
    Object.assign(this, { run, file: "", said: [], rules: 0, passed: 0, failed: 0, faults: 0, totals: {} });
  }

  read(raw) {
    const line = raw.replace(COLOUR, "").trimEnd();
    const [, mark, name = "", retried] = RESULT.exec(line) || [];
    const status = WORDS[mark] || (line !== raw.trimEnd() ? SIGNS[mark] : undefined);
    const [, file] = /^(?:::group::)?(.+\.[cm]?[jt]sx?):(?: \(run #\d+\))?$/.exec(line) || [];
    const total = /^ *(\d+) (pass|fail)$/.exec(line);
    if (total) this.totals[total[2]] = Number(total[1]);
    else if (/^Ran \d+ tests? across /.test(line)) this.ended = true;
    else if (/^\d+ tests? (failed|skipped|todo):$/.test(line)) this.repeating = true;
    else if (file && existsSync(file)) Object.assign(this, { file: resolve(file), said: [], repeating: false });
    else if (line === "# Unhandled error between tests") Object.assign(this, { rules: 2, said: [] });
    else if (this.rules && /^-{20,}$/.test(line)) --this.rules || this.record([], "failed", true);
    else if (typeof status === "string" && !this.repeating) {
      const titles = name.split(" > ");
      if (status !== "skipped") this[status]++;
      this.record(titles, status, HOOK.test(titles[titles.length - 1]), retried);
    } else if (this.said.push(line) > 2 * KEPT_LINES) this.said = this.said.slice(-KEPT_LINES);
  }

  record(titles, status, suite, retried) {
    // An excerpt of the code comes first, with line numbers that any edit would change.
    const start = this.said.map((line) => /^(error|\w*Error)\b.*:/.test(line)).lastIndexOf(true);
    const error = status === "failed" ? this.said.slice(Math.max(start, 0)).join("\n") : "";
    if (status === "failed") this.faults++;
    this.run.test({ file: this.file, titles, status, error, suite, retried });
    this.said = [];
  }

  // Bun's count of failures has some of the errors outside tests, too.
  get complete() {
    const { pass, fail } = this.totals;
    return this.ended && pass === this.passed && this.failed <= fail && fail <= this.faults;
  }
}

const [bun, ...words] = process.argv.slice(2);
const quiet = /^--(dots|only-failures|reporter=dots)$/;
const report = new Report(begin("bun:test"));
leave();
const child = spawn(bun, words.filter((word) => !quiet.test(word)), { stdio: ["inherit", "inherit", "pipe"] });
child.stderr.pipe(process.stderr);
createInterface({ input: child.stderr }).on("line", (line) => report.run.guard(() => report.read(line)));
// A server that a test has left running keeps the pipe open.
child.on("exit", () => setTimeout(() => child.stderr.destroy(), 2000).unref());
child.on("close", (code, signal) => {
  process.exitCode = signal ? 128 + constants.signals[signal] : code;
  report.run.end(report.complete && !signal);
});
