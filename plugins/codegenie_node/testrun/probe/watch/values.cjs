// A value as plain data, read without running a getter, a trap or any other code of its own.
// A leaf is its text, a container is {kind, parts, cut}, and null stands for what is not known.
"use strict";
const { Buffer } = require("buffer");
const { createHash } = require("crypto");
const { tmpdir } = require("os");
const { types } = require("util");
const { plan } = require("./places.cjs");

const { getOwnPropertyDescriptor, getOwnPropertyNames, getPrototypeOf, keys } = Object;
const { stringify } = JSON;
const { getTime, toISOString } = Date.prototype;
const MAX_NODES = 3000;
const MAX_TEXT = 4000;
const MAX_DEPTH = 12;
const DEPTHS = { instance: 2, error: 4 };
const literally = (text) => text.replace(/[^\w/]/g, "\\$&");
const TEMPORARY = new RegExp(`(${literally(tmpdir())}|(/var)?/tmp)/[^/\\s"']+`, "g");
const PORT = /(localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1?\]|::1):\d{2,5}/g;
const INSTALLED = /<project>[^\s"']*\/node_modules\//g;

// The real value behind each of our proxies.
const reals = new WeakMap();
const real = (value) => reals.get(value) || value;
const isObject = (value) => Object(value) === value;
const digest = (data) => createHash("sha256").update(data).digest("hex").slice(0, 20);

function isPlain(value) {
  const prototype = getPrototypeOf(value);
  return prototype === null || (!types.isProxy(prototype) && getPrototypeOf(prototype) === null &&
    getOwnPropertyDescriptor(prototype, "hasOwnProperty") !== undefined);
}

function steady(text) {
  const wellFormed = Buffer.from(text).toString();
  return wellFormed.split(plan.root).join("<project>").replace(INSTALLED, "<packages>/")
    .replace(TEMPORARY, "<tmp>").replace(PORT, "$1:<port>");
}

function leaf(value) {
  if (typeof value !== "string") return typeof value === "bigint" ? `${value}n` : steady(String(value));
  const text = steady(value);
  return `"${text.length > MAX_TEXT ? `${steady(text.slice(0, MAX_TEXT))}… ${digest(text)}` : text}"`;
}

// The text of a built-in value, null if it has none to compare, and undefined for any other value.
function builtIn(value) {
  if (typeof value === "function") return "a function";
  // Two versions may well write one pattern in two ways.
  if (types.isRegExp(value)) return "a regular expression";
  if (types.isDate(value)) {
    return Number.isNaN(getTime.call(value)) ? "an invalid date" : `the date ${toISOString.call(value)}`;
  }
  if (ArrayBuffer.isView(value)) return `${value.byteLength} bytes (${digest(value).slice(0, 8)})`;
  if (types.isMap(value) || types.isSet(value)) {
    const [name, { entries }] = types.isMap(value) ? ["Map", Map.prototype] : ["Set", Set.prototype];
    const pairs = [...entries.call(value)];
    if (pairs.length > MAX_NODES || pairs.some((pair) => pair.some(isObject))) return null;
    return `a ${name} of ${pairs.length} (${digest(stringify(pairs.map((pair) => pair.map(leaf)))).slice(0, 8)})`;
  }
  return types.isPromise(value) ? null : undefined;
}

function kindOf(value) {
  if (Array.isArray(value)) return "array";
  return types.isNativeError(value) ? "error" : isPlain(value) ? "object" : "instance";
}

// `meet` sees each object first, and may give a text to stand for it.
function describe(root, meet = () => undefined) {
  let room = MAX_NODES;
  const open = new Set();
  function walk(seen, depth) {
    room -= 1;
    if (!isObject(seen)) return leaf(seen);
    const value = real(seen);
    if (types.isProxy(value)) return typeof value === "function" ? "a function" : null;
    const text = meet(value) || builtIn(value);
    if (text !== undefined) return text;
    if (depth <= 0 || open.has(value)) return null;
    const kind = kindOf(value);
    const parts = Object.create(null);
    if (kind === "array") parts.length = String(value.length);
    const below = Math.min(depth, DEPTHS[kind] || depth);
    open.add(value);
    for (const key of kind === "error" ? getOwnPropertyNames(value) : keys(value)) {
      if (room <= 0) break;
      if (kind === "instance" && key[0] === "_") continue;
      // To read an error's stack is to format it, with whatever hook the project has set.
      const property = key === "stack" || (kind === "error" && key === "message") ? {} : getOwnPropertyDescriptor(value, key);
      parts[steady(key)] = "value" in property ? walk(property.value, below - 1) : null;
    }
    open.delete(value);
    return { kind, parts, cut: room <= 0 };
  }
  const tree = walk(root, MAX_DEPTH);
  return { tree, whole: room > 0 };
}

module.exports = { describe, digest, isObject, isPlain, leaf, real, reals };
