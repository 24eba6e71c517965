// Walks one chain of steps, such as `.create()` and then `.get`, on a package's real exports.
"use strict";
const Module = require("module");
const path = require("path");
const vm = require("vm");
const { failure, settled } = require("./outcome.cjs");
const { isReadOnly, isReadOnlyOnAll, lookUp } = require("./shapes.cjs");

// For arguments that are only known at run time, where the call's result is needed.
const STAND_INS = [() => undefined, () => "", () => ({}), () => function () {}];
const ONLY_THROWS = /^[^{]*(\([^)]*\))?[^{]*\{\s*(["']use strict["'];?\s*)?throw\b/;
const COMMENTS = /\/\*[^]*?\*\/|^\s*\/\/.*$/gm;
const loaders = new Map();

function loadersIn(folder) {
  if (!loaders.has(folder)) {
    const module = new Module(path.join(folder, "codegenie.cjs"));
    module.filename = module.id;
    module.paths = Module._nodeModulePaths(folder);
    module._compile("module.exports = { require, import: (name) => import(name) };", module.id);
    loaders.set(folder, module.exports);
  }
  return loaders.get(folder);
}

// In a box, since awaiting the exports themselves would call their `then`.
async function exportsOf(task, loader, from) {
  if (loader === "import") {
    const loaded = await settled(from.import(task.specifier), 1000);
    return loaded.stalled ? null : loaded;
  }
  const value = from.require(task.specifier);
  const first = task.steps[0] || {};
  const isDefault = loader === "interop" && first.kind === "get" && first.name === "default";
  return { value: isDefault && !(value && value.__esModule) ? { default: value } : value };
}

function invoke(step, callee, self, standIn) {
  const args = step.arguments.map((code) => (code === null ? standIn() : vm.runInThisContext(`(${code})`)));
  const isNew = step.kind === "new";
  const result = isNew ? Reflect.construct(callee, args) : Reflect.apply(callee, self, args);
  if (result instanceof Promise) result.catch(() => {});
  return result;
}

function resultOf(step, callee, self) {
  const standIns = step.arguments.includes(null) ? STAND_INS : STAND_INS.slice(0, 1);
  let returned = false;
  for (const [trial, standIn] of standIns.entries()) {
    try {
      const value = invoke(step, callee, self, standIn);
      if (value !== undefined && value !== null) return { value, trial };
      returned = true;
    } catch (_) {
      continue;
    }
  }
  return { returned };
}

function onlyThrows(callee) {
  const source = Function.prototype.toString.call(callee).slice(0, 2000).replace(COMMENTS, "");
  return !/^class\b/.test(source) && ONLY_THROWS.test(source);
}

// A promise that is rejected at once is how an async function throws.
function atOnce(result) {
  return result instanceof Promise ? Promise.race([result, new Promise(setImmediate)]) : undefined;
}

async function makeCall(task, step, callee, self) {
  let result;
  try {
    result = invoke(step, callee, self);
    if (task.control) await atOnce(result);
  } catch (error) {
    if (task.call && !result) throw error;
    try {
      await atOnce(invoke({ ...step, arguments: task.control }, callee, self));
    } catch (_) {
      return "unknown";
    }
    throw error;
  }
  return "ok";
}

async function walk(task, exported, from, project) {
  let value = exported;
  let self;
  let trial = "";
  // Where the value can't be had, the package may still show whether it has such a method.
  const byShape = (next, label) => {
    const [member, call] = task.steps.slice(next);
    if (label && member && member.kind === "set") {
      const isFixed = isReadOnlyOnAll(task.specifier, from, exported, member.name, label);
      return { status: isFixed ? "readonly" : "ok", step: next };
    }
    if (task.steps.length !== next + 2 || member.kind !== "get" || call.kind !== "call") {
      return { status: "unknown" };
    }
    return { status: lookUp(task.specifier, from, exported, member.name, label), step: next };
  };
  const last = task.steps.map((step) => step.kind).lastIndexOf("callback");
  if (last >= 0) return byShape(last + 1, task.steps[last].name || "?");
  for (const [step, given] of task.steps.entries()) {
    const isLast = step === task.steps.length - 1;
    const afterWait = step + (!isLast && task.steps[step + 1].kind === "await" ? 2 : 1);
    if (value === undefined || value === null) return { status: "unknown" };
    try {
      if (given.kind === "get") {
        [self, value] = [value, value[given.name]];
        if (value === undefined) return { status: "missing", step, trial };
      } else if (given.kind === "set") {
        if (isReadOnly(value, given.name)) return { status: "readonly", step, trial };
      } else if (given.kind === "await") {
        const waited = await settled(value, 100).catch(() => ({ stalled: true }));
        if (waited.stalled) return byShape(step + 1);
        value = waited.value;
      } else if (typeof value !== "function") {
        return { status: "uncallable", step, trial };
      } else if (isLast) {
        const isStub = onlyThrows(value);
        try {
          if (isStub) invoke(given, value, self, STAND_INS[0]);
          else if (task.call || task.control) return { status: await makeCall(task, given, value, self), trial };
        } catch (error) {
          return { ...failure(isStub ? "stub" : "throws", error, project), step, trial };
        }
      } else {
        const result = resultOf(given, value, self);
        if (!("value" in result)) return result.returned ? { status: "unknown" } : byShape(afterWait);
        trial += given.kind === "new" ? "" : result.trial;
        [self, value] = [undefined, result.value];
      }
    } catch (error) {
      const isExport = task.steps.slice(0, step + 1).every(({ kind }) => kind === "get");
      return isExport ? { ...failure("stub", error, project), step, trial } : { status: "unknown" };
    }
  }
  return { status: "ok", trial };
}

async function tryWith(task, loader, project) {
  const from = loadersIn(path.join(project, task.folder));
  let loaded;
  try {
    loaded = await exportsOf(task, loader, from);
  } catch (error) {
    const answer = failure("unloadable", error, project);
    return { ...answer, message: (answer.message || "").replace(/ imported from \S*codegenie\.cjs/, "") };
  }
  return loaded ? walk(task, loaded.value, from, project) : { status: "unknown" };
}

// With several loaders, it is not known which the project uses, so the kindest answer counts.
async function tryUse(task, project, state) {
  const rank = (answer) => ({ ok: 0, unknown: 1, stopped: 1, unloadable: 3 })[answer.status];
  const order = (answer) => (rank(answer) === undefined ? 2 : rank(answer));
  let best;
  for (const loader of task.loaders) {
    const answer = await tryWith(task, loader, project).catch(() => ({ status: "unknown" }));
    if (!best || order(answer) < order(best)) best = answer;
    if (best.status === "ok") break;
  }
  return state.stopped && best.status !== "ok" ? { status: "unknown" } : best;
}

module.exports = { tryUse };
