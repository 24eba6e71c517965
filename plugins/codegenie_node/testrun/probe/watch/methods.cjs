// Which methods of a package's object are the package's: neither Node's nor the project's.
"use strict";
const { builtinModules } = require("module");
const { types } = require("util");

const { getOwnPropertyDescriptor, getOwnPropertyNames, getPrototypeOf } = Object;
const { toString } = Function.prototype;
// The functions and prototypes that the project has passed in, and may get back.
const projects = new WeakSet();
const visited = new WeakSet();
const nodes = new WeakSet();
const surveyed = new Set();

const dataAt = (object, key) => (getOwnPropertyDescriptor(object, key) || {}).value;

function noteAsProjects(value) {
  if (typeof value === "function") projects.add(value);
  const prototype = typeof value === "function" ? dataAt(value, "prototype") : getPrototypeOf(value);
  if (prototype && typeof prototype === "object") projects.add(prototype);
}

function surveyNode() {
  for (const entry of process.moduleLoadList) {
    const name = entry.replace("NativeModule ", "");
    if (surveyed.has(entry) || !surveyed.add(entry) || !builtinModules.includes(name)) continue;
    const exported = require(name);
    for (const value of [exported, ...getOwnPropertyNames(exported).map((key) => dataAt(exported, key))]) {
      let prototype = typeof value === "function" ? dataAt(value, "prototype") : null;
      for (; prototype; prototype = getPrototypeOf(prototype)) nodes.add(prototype);
    }
  }
}

function isBuiltIn(prototype) {
  const constructor = dataAt(prototype, "constructor");
  if (getPrototypeOf(prototype) === null && "hasOwnProperty" in prototype) return true;
  if (typeof constructor !== "function") return false;
  surveyNode();
  return nodes.has(prototype) || dataAt(constructor, "name") in globalThis;
}

function replaceOwn(holder, replace) {
  for (const key of getOwnPropertyNames(holder)) {
    const property = getOwnPropertyDescriptor(holder, key);
    const method = property.value;
    if (typeof method !== "function" || !property.writable || projects.has(method)) continue;
    if (key === "constructor" || !/^[a-z$]/.test(key) || types.isProxy(method)) continue;
    if (/^class\b|\[native code\]\s*\}$/.test(toString.call(method)) && !/^bound /.test(method.name)) continue;
    Object.defineProperty(holder, key, { value: replace(method, key) });
  }
}

// In place, since a proxy for the object would have another identity and no private fields.
function replaceMethods(object, replace) {
  if (getOwnPropertyNames(object).length < 200) replaceOwn(object, replace);
  for (let holder = getPrototypeOf(object); holder; holder = getPrototypeOf(holder)) {
    if (visited.has(holder) || types.isProxy(holder)) return;
    visited.add(holder);
    if (isBuiltIn(holder)) return;
    if (!projects.has(holder)) replaceOwn(holder, replace);
  }
}

module.exports = { dataAt, noteAsProjects, projects, replaceMethods };
