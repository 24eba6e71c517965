// Runs a test script while the application is up: node application.cjs PORT START_AS_JSON SCRIPT...
"use strict";
const { spawn } = require("child_process");
const { connect } = require("net");

const [port, start, ...script] = process.argv.slice(2);
const KEPT_OUTPUT = 4000;
const POLL_MS = 100;
const PATIENCE_S = 60;
const GRACE_MS = 3000;

const answers = (host) =>
  new Promise((resolve) => {
    const socket = connect(Number(port), host, () => resolve(socket.destroy() && true));
    socket.on("error", () => resolve(false));
  });
const isUp = async () => (await answers("127.0.0.1")) || answers("::1");

function quit(code, message) {
  process.stderr.write(message, () => process.exit(code));
}

// In a process group of its own, so that a signal gets past `npm start` and its shell.
function launch([program, ...words]) {
  const env = { ...process.env, CODEGENIE_APPLICATION: "1" };
  const application = spawn(program, words, { detached: true, env, stdio: ["ignore", "pipe", "pipe"] });
  // However this process ends, the pipe closes, and what is left of the group is killed.
  const reaper = `read _; kill -s KILL -- -${application.pid}`;
  spawn("/bin/sh", ["-c", reaper], { detached: true, stdio: ["pipe", "ignore", "ignore"] });
  return application;
}

// Gently, so that what watches it can write down what it saw.
function end(application) {
  return new Promise((resolve) => {
    application.on("close", resolve);
    setTimeout(resolve, GRACE_MS);
    process.kill(-application.pid, "SIGTERM");
  }).catch(() => {}); // the group is gone already
}

async function main() {
  // Only in a jail that shares this machine's ports. The tests would reach a person's own server.
  if (await isUp()) return quit(1, `Error: port ${port} of tests.start is taken\n`);
  const application = launch(JSON.parse(start));
  let output = "";
  let ended = false;
  for (const stream of [application.stdout, application.stderr]) {
    stream.on("data", (chunk) => (output = (output + chunk).slice(-KEPT_OUTPUT)));
  }
  application.on("close", () => (ended = true));
  while (!(await isUp())) {
    if (ended || process.uptime() > PATIENCE_S) {
      const when = ended ? "when it ended" : `after ${PATIENCE_S} s`;
      return quit(1, `${output}\nError: tests.start had no server on port ${port} ${when}\n`);
    }
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  }
  spawn(script[0], script.slice(1), { stdio: "inherit" }).on("exit", async (code) => {
    const said = ended ? `${output}\nError: the application ended during the tests\n` : "";
    if (!ended) await end(application);
    quit(code === null ? 1 : code, said);
  });
}

main();
