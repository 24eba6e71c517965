// The calls that the project has made: the same arguments and outcome are written down once.
"use strict";
const { types } = require("util");
const { describe, digest, isObject, leaf } = require("./values.cjs");

const { stringify } = JSON;
const CALLS_PER_PLACE = 300;
let room = 8 * 1024 * 1024;
let entries = new Map();
const counts = new Map();

// False once this place has had its share, so that a loop costs little.
function admit({ file, line, column }) {
  const place = `${file}:${line}:${column}`;
  counts.set(place, (counts.get(place) || 0) + 1);
  return room > 0 && counts.get(place) <= CALLS_PER_PLACE;
}

function messageOf(error) {
  if (typeof error === "string") return leaf(error);
  const property = isObject(error) && !types.isProxy(error) && Object.getOwnPropertyDescriptor(error, "message");
  return property && typeof property.value === "string" ? leaf(property.value) : "";
}

// `ending` is returned, threw, resolved or rejected. What is noted later goes into the entry.
function enter(call, ending, value) {
  const { tree } = describe(value);
  const { package: name, api, input, place, changed, members } = call;
  const text = stringify([tree, changed]);
  const id = digest(stringify([name, api, input, place, ending, text]));
  if (!entries.has(id)) {
    room -= text.length + String(members).length + 200;
    const message = ending === "threw" || ending === "rejected" ? messageOf(value) : "";
    entries.set(id, {
      package: name, api, input, place, ending, value: tree, changed, members, message, reads: [], files: [],
    });
  }
  return entries.get(id);
}

function takeEntries() {
  const taken = [...entries.values()];
  entries = new Map();
  counts.clear();
  return taken;
}

module.exports = { admit, enter, takeEntries };
