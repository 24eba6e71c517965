// Runs Bun, and ends it once it gets nowhere. Arguments: the seconds to wait, then Bun's own.
// Bun itself waits five minutes for each try of each request.
"use strict";
const { spawn } = require("node:child_process");
const fs = require("node:fs");

const [limit, ...words] = process.argv.slice(2);
const { NODE_OPTIONS, ...env } = process.env;
const folders = [`${env.HOME}/.bun/install/cache`, "node_modules", "node_modules/.bun"];
const bun = spawn("bun", words, { env, stdio: "inherit" });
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
  if (Number(limit) && silent >= Number(limit)) {
    bun.kill("SIGKILL");
    process.exit(124);
  }
}, 1000);
