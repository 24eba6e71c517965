// Runs the tasks of a request in worker processes, and replaces a worker that hangs or dies.
// These files run on the project's Node, which may be as old as 12.
"use strict";
const { spawn } = require("child_process");
const fs = require("fs");
const path = require("path");

const TASK_MS = 10000;
const [requestFile, answersFile] = process.argv.slice(2);
const request = JSON.parse(fs.readFileSync(requestFile, "utf8"));
const deadline = Date.now() + request.seconds * 1000;

function answered() {
  return fs.readFileSync(answersFile, "utf8").split("\n").length - 1;
}

function work(from, to) {
  const argv = [path.join(__dirname, "worker.cjs"), requestFile, answersFile, from, to];
  const worker = spawn(process.execPath, [...process.execArgv, ...argv], { stdio: "ignore" });
  let size = -1;
  let since = Date.now();
  const watch = setInterval(() => {
    const now = fs.statSync(answersFile).size;
    if (now !== size) [size, since] = [now, Date.now()];
    if (Date.now() - since > TASK_MS || Date.now() > deadline) worker.kill("SIGKILL");
  }, 200);
  return new Promise((resolve) => worker.on("exit", resolve).on("error", resolve)).then(() =>
    clearInterval(watch),
  );
}

async function main() {
  fs.writeFileSync(answersFile, "");
  for (let next = 0; next < request.tasks.length && Date.now() < deadline; next = answered()) {
    const end = request.apart ? next + 1 : request.tasks.length;
    await work(next, end);
    if (answered() < end) fs.appendFileSync(answersFile, '{"status":"late"}\n');
  }
}

main();
