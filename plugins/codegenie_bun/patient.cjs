// Runs Bun, and ends it once it gets nowhere. The arguments are Bun's.
// Bun itself waits five minutes for each try of each request.
"use strict";
const { spawn } = require("node:child_process");
const fs = require("node:fs");

const limit = Number(process.env.CODEGENIE_SILENCE_S);
const { NODE_OPTIONS, ...env } = process.env;
const folders = [`${env.HOME}/.bun/install/cache`, "node_modules", "node_modules/.bun"];
const bun = spawn("bun", process.argv.slice(2), { env, stdio: "inherit" });
bun.on("exit", (code) => process.exit(code ?? 1));

function orNothing(look) {
  try {
    return look();
  } catch {
    return "";
  }
}

// A large archive is on no disk until it is whole, but on Linux its arrival shows in memory.
const peak = () => /VmHWM.*/.exec(fs.readFileSync(`/proc/${bun.pid}/status`, "utf8"))[0];
const state = () => [orNothing(peak), ...folders.map((f) => orNothing(() => fs.statSync(f).mtimeMs))].join();

let [last, silent] = ["", 0];
setInterval(() => {
  const now = state();
  [last, silent] = [now, now === last ? silent + 1 : 0];
  if (limit && silent >= limit) {
    bun.kill("SIGKILL");
    fs.writeSync(2, `\nBun waited ${limit} s\n`);
    process.exit(124);
  }
}, 1000);
