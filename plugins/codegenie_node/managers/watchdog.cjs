// Loaded into each Node program that has the network. It ends one that waits for a silent registry.
// A manager's own timeout holds for one try of one request, and hundreds of them queue up.
const fs = require("node:fs");

const limit = Number(process.env.CODEGENIE_SILENCE_S);
const open = new Map(); // each request, and how much had been read for it at the last look
let silent = 0;

function giveUp(request) {
  fs.writeSync(2, `\nGave up on ${request.protocol}//${request.getHeader("host") ?? request.host}\n`);
  process.removeAllListeners("exit"); // npm would report a bug of its own
  process.exit(1);
}

for (const client of [require("node:http"), require("node:https")]) {
  const start = client.request;
  client.request = function (...args) {
    const request = start.apply(this, args);
    if (request.host === process.env.CODEGENIE_UNUSABLE_HOST) giveUp(request);
    open.set(request, undefined);
    return request;
  };
}

// Counting turns, and not the clock, leaves out the time in which the program was busy.
setInterval(() => {
  let waiting;
  for (const [request, before] of open) {
    const read = request.res ? request.socket?.bytesRead : undefined;
    if (read !== before || request.res?.complete) silent = 0;
    open.set(request, read);
    if (request.destroyed || request.res?.complete) open.delete(request);
    else if (!request.socket?.isPaused()) waiting ??= request;
  }
  if (waiting && limit && ++silent > limit) giveUp(waiting);
}, 1000).unref();
