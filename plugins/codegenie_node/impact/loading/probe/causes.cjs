// Notes what may explain a failure: a setting or a network that the jail lacks, or a logged error.
"use strict";
const net = require("net");
const { types } = require("util");

const SETTING = /KEY|SECRET|TOKEN|PASSWORD|CREDENTIAL|_URL|_URI|DSN/;
// Node and its loaders ask for their own.
const OF_NODE = /^(NODE|OPENSSL|SSL)_/;

function watchSettings(state) {
  process.env = new Proxy(process.env, {
    get(env, name) {
      const value = env[name];
      if (typeof name === "string" && SETTING.test(name) && !OF_NODE.test(name)) {
        if (value === undefined || value.includes("placeholder")) state.lacksSetting = true;
      }
      return value;
    },
    set: (env, name, value) => Reflect.set(env, name, value),
  });
}

function before(owner, name, note) {
  const apply = (target, self, args) => (note(args), Reflect.apply(target, self, args));
  owner[name] = new Proxy(owner[name], { apply });
}

function watchCauses(state) {
  watchSettings(state);
  before(net.Socket.prototype, "destroy", ([error]) => (state.lacksNetwork = state.lacksNetwork || Boolean(error)));
  before(net.Server.prototype, "emit", ([event]) => (state.lacksNetwork = state.lacksNetwork || event === "error"));
  for (const level of ["error", "warn", "log"]) {
    before(console, level, (args) => {
      state.logged = args.find(types.isNativeError) || state.logged;
      if (level === "error") state.said = args.filter((part) => typeof part === "string").join(" ");
    });
  }
}

module.exports = { watchCauses };
