// Answers some of a request's tasks, one line each: loading a module, or trying one use.
"use strict";
const fs = require("fs");
const Module = require("module");
const path = require("path");
const { pathToFileURL } = require("url");
const { types } = require("util");

const [requestFile, answersFile, from, to] = process.argv.splice(2);
const request = JSON.parse(fs.readFileSync(requestFile, "utf8"));
const answers = fs.openSync(answersFile, "a");
const { writeSync } = fs;
const { stringify } = JSON;
const { kill, pid } = process;
const project = process.cwd();

const { failedExit, failure, settled } = require("./outcome.cjs");
const { tryUse } = require("./use.cjs");
const state = require("./harmless.cjs").makeHarmless(project);

let requiredEsm = false;
const { _compile: compile, require: plainRequire } = Module.prototype;
Module.prototype._compile = function (content, file, format) {
  requiredEsm = requiredEsm || format === "module";
  return compile.apply(this, arguments);
};
Module.prototype.require = function () {
  const exported = plainRequire.apply(this, arguments);
  requiredEsm = requiredEsm || types.isModuleNamespaceObject(exported);
  return exported;
};

async function load(task) {
  const file = path.join(project, task.file);
  process.argv[1] = task.main ? file : __filename;
  if (task.main) delete require.cache[file];
  const start = async () =>
    void (task.esm ? await import(pathToFileURL(file).href) : Module._load(file, module, task.main));
  let answer;
  try {
    answer = { status: (await settled(start(), 1000)).stalled ? "waits" : "ok" };
    // What an `async function main()` throws before its first real wait.
    for (let turn = 0; turn < 2; turn++) await new Promise(setImmediate);
    if (state.uncaught.length) throw state.uncaught[0];
  } catch (error) {
    answer = failure("throws", error, project);
  }
  const { logged, stopped } = state;
  const exit = state.exit || (!stopped && logged && process.exitCode && { code: process.exitCode, logged });
  if (exit) return state.lacksNetwork ? { status: "stopped" } : failedExit(exit, project);
  return stopped ? { status: stopped } : answer;
}

async function main() {
  for (const task of request.tasks.slice(Number(from), Number(to))) {
    state.reset(task.type === "Load");
    const answer = await (task.type === "Load" ? load(task) : tryUse(task, project, state));
    writeSync(answers, `${stringify({ ...answer, requiredEsm, lacksSetting: state.lacksSetting })}\n`);
  }
}

// No exit handler of the project may run, or hold the process up.
const end = () => kill.call(process, pid, "SIGKILL");
main().then(end, end);
