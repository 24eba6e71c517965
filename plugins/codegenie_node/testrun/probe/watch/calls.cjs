// One call from the project into a package. An error of ours never reaches the caller.
"use strict";
const { types } = require("util");
const { awaitGetters, watchEffects } = require("./effects.cjs");
const { admit, enter } = require("./journal.cjs");
const { noteAsProjects } = require("./methods.cjs");
const { plan } = require("./places.cjs");
const { describe, digest, isObject, isPlain, real, reals } = require("./values.cjs");

const closely = plan.traced && require("./closely.cjs");
const { stringify } = JSON;
const { toString } = Function.prototype;
const NODE_CALLBACK = /^[^(=]*\(\s*_?(e|er|err|error)\s*,\s*\w+\s*\)/;
// For each object that a package has made: {package, api, history}, where the history is a hash
// of the calls that made it and set it up.
const origins = new WeakMap();

function attempt(action, otherwise) {
  try {
    return action();
  } catch (_) {
    return otherwise;
  }
}

// What another package has made counts as data, so it is no matter whether that one is watched.
function meetArgument(value, name) {
  const origin = origins.get(value);
  if (!origin) noteAsProjects(value);
  return origin && origin.package === name ? `made by ${origin.history}` : undefined;
}

// Null if it is not to be recorded.
function begin(origin, place, args) {
  if (!admit(place)) return null;
  const described = () => describe(args, (value) => meetArgument(value, origin.package));
  const { tree: given, whole } = described();
  const input = whole && digest(stringify([origin.history, given]));
  return whole ? { ...origin, place, input, given, again: () => described().tree, changed: {} } : null;
}

function isOrdinaryPromise(value) {
  if (!types.isPromise(value) || Object.keys(value).length) return false;
  return isPlain(Object.getPrototypeOf(value));
}

// `adopt` makes the calls on a result recordable, and gives what the project is to get.
function perform(call, { invoke, target, receiver, args, isNew }, adopt) {
  const watch = closely && closely.begin(call);
  function settle(ending, value) {
    return attempt(() => {
      const entry = enter(call, ending, value);
      attempt(() => awaitGetters(value, entry.value));
      const history = digest(`${isNew ? "new" : call.api} ${call.input}`);
      // A call that gives nothing back was made for its effect.
      if (origins.has(receiver) && (value === undefined || real(value) === receiver)) {
        origins.set(receiver, { ...origins.get(receiver), history });
      }
      const failed = ending === "threw" || ending === "rejected";
      const origin = { package: call.package, api: `${call.api}()`, history };
      const given = failed || !isObject(value) ? value : adopt(value, origin);
      return watch ? watch.end(entry, given) : given;
    }, value);
  }
  const last = args[args.length - 1];
  const callsBack = typeof last === "function" && !/(^|\.)(on|once|off|\w+Listener)$/.test(call.api) &&
    NODE_CALLBACK.test(toString.call(last));
  if (callsBack) args[args.length - 1] = listening(last, settle);
  const effects = attempt(() => watchEffects(call, [target, receiver].find((one) => origins.has(one))));
  let result;
  try {
    result = invoke(args);
  } catch (error) {
    throw settle("threw", error);
  } finally {
    if (watch) watch.returned();
  }
  Object.assign(call, attempt(effects));
  if (callsBack) return result;
  if (!attempt(() => isOrdinaryPromise(result))) return settle("returned", result);
  // A new promise, so that a rejection which the project ignores is still an unhandled one.
  return result.then((value) => settle("resolved", value), (error) => {
    throw settle("rejected", error);
  });
}

function listening(callback, settle) {
  let heard = false;
  const listener = new Proxy(callback, {
    apply(_, self, given) {
      if (!heard && given[0]) given[0] = settle("rejected", given[0]);
      else if (!heard && given.length > 1) given[1] = settle("resolved", given[1]);
      heard = true;
      return Reflect.apply(callback, self, given);
    },
  });
  reals.set(listener, callback);
  return listener;
}

module.exports = { attempt, begin, origins, perform };
