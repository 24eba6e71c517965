// The jail keeps the tree read-only. This lets a module go on in spite of that, and keeps it from
// ending the process or starting others.
"use strict";
const childProcess = require("child_process");
const fs = require("fs");
const Module = require("module");
const os = require("os");
const path = require("path");
const { fileURLToPath } = require("url");
const { watchCauses } = require("./causes.cjs");

const WRITES = ["appendFile", "writeFile", "mkdir", "mkdtemp", "createWriteStream"];
const DELETES = ["rm", "rmdir", "unlink", "chmod"];
const READS = ["access", "exists", "lstat", "stat", "readFile", "readdir", "createReadStream"];
const STARTS = ["exec", "execFile", "fork", "spawn"];

function wrap(owners, names, replacement) {
  for (const owner of owners) {
    for (const name of names.flatMap((name) => [name, `${name}Sync`])) {
      const original = owner[name];
      if (typeof original !== "function") continue;
      const apply = (target, self, args) => target.apply(self, replacement(args));
      owner[name] = new Proxy(original, { apply });
    }
  }
}

function redirectWrites(project) {
  const shadow = fs.mkdtempSync(path.join(os.tmpdir(), "written-"));
  const { existsSync, mkdirSync, writeFileSync } = fs;
  let written = false;
  const twin = (file) => {
    const given = file instanceof URL ? fileURLToPath(file) : file;
    const full = typeof given === "string" ? path.resolve(given) : "";
    return `${full}/`.startsWith(`${project}/`) ? shadow + full.slice(project.length) : null;
  };
  const toWrite = ([file, ...rest]) => {
    const other = twin(file);
    if (other) mkdirSync(path.dirname(other), { recursive: true });
    written = written || Boolean(other);
    return [other || file, ...rest];
  };
  const toRead = ([file, ...rest]) => {
    const other = written && twin(file);
    const isFolder = other && existsSync(`${path.resolve(String(file))}/.`);
    return [other && !isFolder && existsSync(other) ? other : file, ...rest];
  };
  const toDelete = (args) => {
    const moved = toWrite(args);
    if (moved[0] !== args[0] && !existsSync(moved[0]) && existsSync(args[0])) {
      writeFileSync(moved[0], "");
    }
    return moved;
  };
  const writes = (flags) =>
    typeof flags === "number" ? flags & (fs.constants.O_WRONLY | fs.constants.O_RDWR) : /^[wa]/.test(flags);
  const owners = [fs, fs.promises];
  wrap(owners, WRITES, toWrite);
  wrap(owners, DELETES, toDelete);
  wrap(owners, READS, toRead);
  wrap(owners, ["open"], (args) => (writes(args[1]) ? toWrite(args) : toRead(args)));
  wrap(owners, ["copyFile"], ([from, to, ...rest]) => [...toRead([from]), ...toWrite([to, ...rest])]);
  wrap(owners, ["rename"], ([from, to, ...rest]) => [...toRead([from]), ...toWrite([to, ...rest])]);
}

function makeHarmless(project) {
  const state = {
    reset(packagesMayStart) {
      Object.assign(state, { stopped: null, exit: null, uncaught: [], packagesMayStart });
      Object.assign(state, { lacksSetting: false, lacksNetwork: false, logged: null, said: "" });
      process.exitCode = undefined;
    },
  };
  const stop = (status) => {
    state.stopped = state.stopped || status;
    throw new Error("codegenie only loads this module");
  };
  redirectWrites(project);
  watchCauses(state);
  process.exit = function exit(code = process.exitCode) {
    if (Number(code) && !state.stopped) {
      state.exit = { code, logged: state.logged, said: state.said };
      Error.captureStackTrace(state.exit, exit);
    }
    stop(Number(code) ? "stopped" : "exits");
  };
  process.abort = process.kill = () => stop("stopped");
  // Some packages start a program to learn about the machine, and would fail without it.
  wrap([childProcess], STARTS, (args) =>
    state.packagesMayStart && /node_modules/.test(new Error().stack) ? args : stop("stopped"),
  );
  Module.syncBuiltinESMExports();
  for (const event of ["uncaughtException", "unhandledRejection"]) {
    process.on(event, (error) => state.uncaught.push(error));
  }
  return state;
}

module.exports = { makeHarmless };
