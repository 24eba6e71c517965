// What the project gets in place of a package's exports. Data and instances are the real ones.
"use strict";
const { types } = require("util");
const { attempt, begin, origins, perform } = require("./calls.cjs");
const { dataAt, projects, replaceMethods } = require("./methods.cjs");
const { framesAbove, placeOf, plan } = require("./places.cjs");
const { isObject, isPlain, real, reals } = require("./values.cjs");

const { apply, construct, get, getOwnPropertyDescriptor, set } = Reflect;
const LOOKS_PER_FUNCTION = 20000;
const capitals = new Set(plan.capitals);
const standIns = new WeakMap();
const inPlace = new WeakSet();
// The packages of which a test has replaced a function.
const mocked = new Set();
// The names of the methods that are watched, whether or not any is called.
const methods = new Set();

// For each holder of exports, the functions that it had when the project first got it.
const originals = new WeakMap();

function remember(holder) {
  if (!isObject(holder) || types.isProxy(holder) || originals.has(holder)) return;
  const found = Object.keys(holder).map((key) => [key, attempt(() => dataAt(holder, key))]);
  originals.set(holder, new Map(found.filter(([, value]) => typeof value === "function")));
}

const joined = (api, key) => (key === "default" ? api : api ? `${api}.${key}` : key);
const isMock = (value) => ["_isMockFunction", "isSinonProxy"].some((key) => dataAt(value, key));

// `originOf` tells what is being called on a receiver, or null if that is nothing of a package's.
function traps(originOf) {
  let looks = 0;
  function through(trap, invoke, target, receiver, given, isNew) {
    const args = [];
    for (let n = 0; n < given.length; n++) args[n] = real(given[n]);
    let call = null;
    try {
      const origin = looks < LOOKS_PER_FUNCTION && originOf(receiver);
      const frames = origin && ++looks ? framesAbove(trap, 2) : [];
      const place = placeOf(frames.find((frame) => frame.getFileName()));
      call = place && begin(origin, place, args);
    } catch (_) {
      // The call goes ahead unrecorded.
    }
    return call ? perform(call, { invoke, target, receiver, args, isNew }, adopt) : invoke(args);
  }
  return {
    apply: function applied(target, self, given) {
      const receiver = real(self);
      const result = through(applied, (args) => apply(target, receiver, args), target, receiver, given);
      return real(result) === receiver ? self : result;
    },
    construct: function constructed(target, given, made) {
      if (real(made) !== target) return construct(target, given, made);
      return through(constructed, (args) => construct(target, args), target, undefined, given, true);
    },
  };
}

function onReceiver(receiver, key) {
  const owner = origins.get(receiver);
  return owner && { ...owner, api: joined(owner.api, key) };
}

function watchedMethod(method, key) {
  if (isMock(method)) return method;
  const watched = new Proxy(method, traps((receiver) => onReceiver(receiver, key)));
  inPlace.add(watched);
  methods.add(key);
  return watched;
}

function standIn(value, origin, key) {
  if (standIns.has(value)) return standIns.get(value);
  remember(value);
  const originOf = (receiver) => origins.get(value) || (key && onReceiver(receiver, key)) || origin;
  const proxy = new Proxy(value, {
    ...traps(originOf),
    get(target, name, receiver) {
      const found = get(target, name, real(receiver));
      if (typeof name !== "string" || !isObject(found)) return found;
      return attempt(() => member(target, name, found, origins.get(value) || origin), found);
    },
    set(target, name, given, receiver) {
      if (originals.has(target)) originals.get(target).delete(name);
      return set(target, name, real(given), real(receiver));
    },
  });
  standIns.set(value, proxy);
  reals.set(proxy, value);
  return proxy;
}

function member(holder, key, value, origin) {
  const own = getOwnPropertyDescriptor(holder, key);
  if (own && !own.configurable && own.writable === false) return value;
  if (key === "toString" && !own && typeof holder === "function") return value.bind(holder);
  if (key === "prototype" || (!own && key in Function.prototype)) return value;
  const original = originals.has(holder) && originals.get(holder).get(key);
  if (original && original !== real(value) && !inPlace.has(value)) return mocked.add(origin.package) && value;
  return exported(value, key, origin);
}

// A class or a component that the project only passes on is often known by its identity.
function exported(value, key, parent) {
  if (!isObject(value) || reals.has(value) || inPlace.has(value) || projects.has(value)) return value;
  if (/^[A-Z]/.test(key) && !capitals.has(key)) return value;
  const origin = { ...parent, api: joined(parent.api, key) };
  if (typeof value === "function") {
    if (isMock(value)) return mocked.add(origin.package) && value;
    return /(Error|Exception)$/.test(dataAt(value, "name")) && /^[A-Z]/.test(key) ? value : standIn(value, origin, key);
  }
  if (types.isModuleNamespaceObject(value) || isPlain(value)) {
    return !key || holdsCode(value) ? standIn(value, origin) : value;
  }
  if (origins.has(value)) return value;
  if (!key) replaceClasses(value, origin);
  return adopt(value, origin);
}

// A module that is itself an instance stays the real one, so its classes are replaced in place.
function replaceClasses(instance, origin) {
  for (const key of Object.keys(instance).filter((name) => capitals.has(name))) {
    const { value, writable } = getOwnPropertyDescriptor(instance, key);
    if (writable && typeof value === "function") instance[key] = exported(value, key, origin);
  }
}

function holdsCode(object) {
  return Object.keys(object).slice(0, 100).some((key) => {
    const property = getOwnPropertyDescriptor(object, key);
    return property.get || typeof property.value === "function";
  });
}

function adopt(value, origin) {
  if (standIns.has(value)) return standIns.get(value);
  if (types.isProxy(value) || projects.has(value) || origins.has(value)) return value;
  if (Array.isArray(value) || ArrayBuffer.isView(value) || types.isPromise(value)) return value;
  if (typeof value !== "function" && isPlain(value) && !holdsCode(value)) return value;
  origins.set(value, origin);
  if (typeof value === "function") {
    for (const key of Object.keys(value)) methods.add(key);
    return isMock(value) ? value : standIn(value, origin);
  }
  replaceMethods(value, watchedMethod);
  return value;
}

// `key` names one export. Without it, `value` is the whole module.
function watch(value, name, key = "") {
  return attempt(() => exported(value, key, { package: name, api: "", history: "" }), value);
}

module.exports = { methods, mocked, remember, watch };
