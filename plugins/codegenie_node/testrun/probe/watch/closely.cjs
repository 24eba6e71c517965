// Only for a run that confirms a difference, and whose test results count for nothing.
// It notes who reads the parts that differ, and whether a call drew on chance or on files.
"use strict";
const crypto = require("crypto");
const fs = require("fs");
const { syncBuiltinESMExports } = require("module");
const { resolve } = require("path");
const { types } = require("util");
const { framesAbove, installedPackage, placeOf, plan, projectFile } = require("./places.cjs");
const { isObject, isPlain, real, reals } = require("./values.cjs");

const running = new Set();
const unsettled = new Set();

function before(holder, names, note) {
  for (const name of names) {
    if (typeof holder[name] !== "function") continue;
    const noting = new Proxy(holder[name], {
      apply(target, self, args) {
        note(args[0]);
        return Reflect.apply(target, self, args);
      },
    });
    Reflect.set(holder, name, noting);
  }
}

const noteChance = () => running.forEach((state) => (state.chance = true));
const watchChance = (realm) => before(realm.Math, ["random"], noteChance);

function noteFile(path) {
  const file = typeof path === "string" ? `${resolve(path)}/` : "";
  if (!file.startsWith(`${plan.root}/`)) return;
  for (const state of unsettled) state.files.add(file.slice(plan.root.length + 1, -1));
}

watchChance(globalThis);
before(crypto, ["randomBytes", "randomInt", "randomFillSync", "randomUUID"], noteChance);
if (crypto.webcrypto) before(Object.getPrototypeOf(crypto.webcrypto), ["getRandomValues"], noteChance);
const READERS = ["readFile", "readdir", "open", "opendir"];
before(fs, [...READERS, ...READERS.map((name) => `${name}Sync`)], noteFile);
before(fs.promises, READERS, noteFile);
syncBuiltinESMExports();

// The project's line behind a read, and how it came to read: by itself, or through other code.
function reader(trap, entry) {
  let how = "read";
  for (const frame of framesAbove(trap, 15)) {
    const file = frame.getFileName();
    if (projectFile(file)) return { place: placeOf(frame), how };
    if (file && (installedPackage(file) || {}).name === entry.package) break;
    if (file || frame.getFunctionName() === "stringify") how = "passed";
    else if (how === "read" && /^(keys|entries|values)$/.test(frame.getFunctionName())) how = "listed";
  }
  return {};
}

// A proxy must give a frozen property as it is, so such a value gets a copy to stand behind it.
function thawed(value) {
  const properties = Object.getOwnPropertyDescriptors(value);
  const keys = Reflect.ownKeys(properties);
  if (keys.every((key) => properties[key].configurable || properties[key].writable)) return value;
  if (Array.isArray(value)) return [...value];
  for (const key of keys) properties[key].configurable = true;
  return Object.create(Object.getPrototypeOf(value), properties);
}

function traced(value, entry, paths, depth = 0) {
  const deeper = paths.filter((path) => path.length > depth);
  if (!deeper.length || !isObject(value) || typeof value === "function") return value;
  const here = deeper[0].slice(0, depth);
  const isData = Array.isArray(value) || isPlain(value);
  const children = new Map();
  let listedAt = null;
  function note(path, { place, how }) {
    const same = (read) => read.how === how && String(read.path) === String(path);
    if (place && !entry.reads.some(same)) entry.reads.push({ path, how, place });
  }
  const differs = (key) => deeper.some((path) => path.length === depth + 1 && path[depth] === key);
  const proxy = new Proxy(thawed(value), {
    get: function get(target, key) {
      const found = Reflect.get(value, key);
      if (differs(key)) {
        const read = reader(get, entry);
        // A spread lists the keys and reads them from one place, and only makes a copy.
        const copies = read.how === "read" && JSON.stringify(read.place) === listedAt;
        note([...here, key], copies ? { ...read, how: "copied" } : read);
      }
      if (typeof found === "function") return isData || key === "constructor" ? found : onReal(found);
      if (!children.has(key) || real(children.get(key)) !== found) {
        children.set(key, traced(found, entry, deeper.filter((path) => path[depth] === key), depth + 1));
      }
      return children.get(key);
    },
    has: function has(target, key) {
      if (differs(key)) note([...here, key], reader(has, entry));
      return Reflect.has(target, key);
    },
    ownKeys: function ownKeys(target) {
      const read = reader(ownKeys, entry);
      listedAt = JSON.stringify(read.place);
      if (read.how !== "read") note(here, read);
      return Reflect.ownKeys(target);
    },
    set: (_, key, given) => Reflect.set(value, key, given),
  });
  reals.set(proxy, value);
  return proxy;
}

function onReal(method) {
  if (types.isProxy(method)) return method;
  return new Proxy(method, { apply: (_, self, args) => Reflect.apply(method, real(self), args) });
}

function begin(call) {
  const paths = plan.traced[`${call.package} ${call.input}`];
  if (!paths) return null;
  const state = { chance: false, files: new Set() };
  running.add(state);
  unsettled.add(state);
  return {
    returned: () => running.delete(state),
    end(entry, value) {
      unsettled.delete(state);
      entry.chance = entry.chance || state.chance;
      entry.files = [...new Set([...entry.files, ...state.files])].slice(0, 1000);
      return traced(value, entry, paths);
    },
  };
}

module.exports = { begin, watchChance };
