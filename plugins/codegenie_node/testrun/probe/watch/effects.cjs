// What a call does besides giving a result: to its arguments, to its object, and to process.env.
"use strict";
const { types } = require("util");
const { describe, digest, isObject, isPlain } = require("./values.cjs");

const { getOwnPropertyDescriptor, keys } = Object;
const { stringify } = JSON;
const MAX_FIELDS = 100;
const MAX_MEMBERS = 500;
const tree = (kind, parts) => ({ kind, parts, cut: false });
const places = new Set();
const awaited = new WeakSet();
let realm = globalThis;

// Jest gives each test file a `process` of its own.
function enterRealm(other) {
  realm = other;
  places.clear();
}

function fieldsOf(owner) {
  const names = owner ? keys(owner).slice(0, MAX_FIELDS).filter((key) => /^[a-z]/.test(key)) : [];
  return new Map(names.map((key) => [key, getOwnPropertyDescriptor(owner, key).value]));
}

// Null where there may be more of them than it shows.
function membersOf(owner) {
  const names = [];
  for (let holder = owner; holder; holder = Object.getPrototypeOf(holder)) {
    if (types.isProxy(holder)) return null;
    names.push(...Object.getOwnPropertyNames(holder).filter((name) => /^[a-z]\w*$/.test(name)));
  }
  return names.length <= MAX_MEMBERS ? names : null;
}

// Returns a function for after the call. That gives each thing that changed, before and after,
// and the names that the object then has. `given` describes the arguments, as `again` does anew.
function watchEffects({ place, given, again }, owner) {
  const isFirst = !places.has(stringify(place)) && places.add(stringify(place));
  const variables = isFirst && { ...realm.process.env };
  const fields = fieldsOf(owner);
  return () => {
    const changed = {};
    const data = keys(given.parts).filter((n) => /^(object|array)$/.test((given.parts[n] || {}).kind));
    const now = data.length ? again().parts : {};
    for (const n of data) {
      if (now[n] && stringify(now[n]) !== stringify(given.parts[n])) changed[`argument ${Number(n) + 1}`] = [given.parts[n], now[n]];
    }
    const written = [...fieldsOf(owner)].filter(([key, value]) => !Object.is(value, fields.get(key)));
    if (written.length) changed.this = [null, tree("instance", describe(Object.fromEntries(written)).tree.parts)];
    // Any of them may be a secret, so only a hash is kept.
    const set = variables ? Object.entries(realm.process.env).filter(([name, value]) => value !== variables[name]) : [];
    if (set.length) changed["process.env"] = [tree("object", {}), tree("object", Object.fromEntries(set.map(([name, value]) => [name, digest(describe(value).tree)])))];
    return { changed, members: isFirst && owner ? membersOf(owner) : null };
  };
}

// A part of a result that a getter makes is known once the project has asked for it.
function awaitGetters(value, described) {
  if (!isObject(value) || types.isProxy(value) || !isPlain(value) || awaited.has(value)) return;
  awaited.add(value);
  for (const key of keys(described.parts).filter((name) => described.parts[name] === null)) {
    const { get, configurable } = getOwnPropertyDescriptor(value, key);
    if (!get || !configurable) continue;
    Object.defineProperty(value, key, {
      get() {
        const found = Reflect.apply(get, this, []);
        try {
          if (described.parts[key] === null) described.parts[key] = describe(found).tree;
        } catch (_) {
          // It stays unknown.
        }
        return found;
      },
    });
  }
}

module.exports = { awaitGetters, enterRealm, watchEffects };
