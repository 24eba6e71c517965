// How a piece of work ended.
"use strict";
const { fileURLToPath } = require("url");

const { setInterval, clearInterval } = global;
const POLL_MS = 50;
const BUSY_MICROSECONDS = 2000;
const OF_THE_JAIL =
  /\bE(CONN\w+|NOTFOUND|AI_AGAIN|NETUNREACH|HOSTUNREACH|ROFS|ACCES|ADDR\w+|TIMEDOUT)\b|fetch failed|readonly database|unable to open database/;
const FRAME = /(file:\/\/\/[^\n:()]+|\/[^\n:]+):(\d+)/;

Error.stackTraceLimit = 50;

// Gives `{ value }`, or `{ stalled }` once the process has had nothing to do for `idleMs`.
function settled(promise, idleMs) {
  return new Promise((resolve, reject) => {
    let used = process.cpuUsage();
    let idle = 0;
    const watch = setInterval(() => {
      const { user, system } = process.cpuUsage(used);
      used = process.cpuUsage();
      idle = user + system < BUSY_MICROSECONDS ? idle + POLL_MS : 0;
      if (idle >= idleMs) finish(resolve)({ stalled: true });
    }, POLL_MS);
    const finish = (how) => (result) => (clearInterval(watch), how(result));
    Promise.resolve(promise).then((value) => finish(resolve)({ value }), finish(reject));
  });
}

function text(read) {
  try {
    return String(read() || "");
  } catch (_) {
    return "";
  }
}

function frames(stack, project) {
  const found = [];
  for (const line of stack.split("\n")) {
    const frame = FRAME.exec(line);
    const file = frame && (frame[1].startsWith("file:") ? text(() => fileURLToPath(frame[1])) : frame[1]);
    if (file && file.startsWith(`${project}/`)) {
      found.push([file.slice(project.length + 1), Number(frame[2])]);
    }
  }
  return found;
}

function failure(status, error, project) {
  const whole = text(() => (error && error.message ? `${error.name}: ${error.message}` : error));
  const code = text(() => error.code);
  if (OF_THE_JAIL.test(`${whole} ${code} ${text(() => error.cause)}`)) return { status: "stopped" };
  const message = whole.split("\n")[0].split(`${project}/`).join("").replace(/file:\/\//g, "");
  const places = frames(text(() => error.stack), project);
  return { status, message: message.slice(0, 500), code, frames: places };
}

// A failing exit counts as a throw. A package that exits without an error only prints its usage.
function failedExit({ code, logged, said, stack }, project) {
  const answer = failure("throws", logged || { stack, toString: () => said }, project);
  const [caller] = answer.frames || [];
  const isOwn = caller && !/(^|\/)node_modules\//.test(caller[0]);
  if (answer.status !== "throws" || !(logged || isOwn)) return { status: "stopped" };
  return { ...answer, exit: Number(code) };
}

module.exports = { failedExit, failure, settled };
