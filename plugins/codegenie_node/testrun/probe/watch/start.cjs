// Loaded into every Node process and thread of a test run that is watched. It fails silently.
"use strict";
const { writeFileSync } = require("fs");
const Module = require("module");
const { isMainThread, threadId } = require("worker_threads");
const loaders = require("./loaders.cjs");
const { plan } = require("./places.cjs");

const { stringify } = JSON;
const { argv, env, execArgv, hrtime, pid } = process;
const folder = `${__dirname}/../../observed`;
const MANAGER = /\/(npm|npx|pnpm|yarn|yarnpkg|corepack)(-cli|-[\d.]+)?(\.[cm]?js)?$/;
// They run no test, or load the tests in a way of their own.
const NOT_NATIVE = /\/(jest|jest-worker|vitest|tsc|eslint|prettier|c8|nyc|cross-env)(\.[cm]?js$|\/|$)/;
const TAKES_PER_FLUSH = 8;
const program = argv[1] || "";
let coverage, enterRealm, standIns, takeEntries;
let imported = new Set();

function quietly(action) {
  try {
    action();
  } catch (_) {
    // What was not recorded is never claimed.
  }
}

// The coverage of a package that was only loaded must not pass for a use of it.
function watch(name) {
  if (plan.carriers.includes(name) && !imported.has(name)) {
    if (imported.add(name).size <= TAKES_PER_FLUSH) quietly(() => coverage.take(true));
  }
  return (value, key) => standIns.watch(value, name, key);
}

function flush({ forget } = {}) {
  quietly(() => {
    const observed = coverage.collect(folder, !imported.size || imported.size > TAKES_PER_FLUSH);
    observed.calls = takeEntries();
    observed.mocked = [...standIns.mocked];
    observed.methods = [...standIns.methods];
    writeFileSync(`${folder}/part-${pid}-${threadId}-${hrtime.bigint()}`, stringify(observed));
  });
  if (!forget) return;
  // Jest loads every module anew for its next file.
  imported = new Set();
  coverage.loaded.clear();
  standIns.mocked.clear();
}

function finish() {
  quietly(() => [require("fs").realpathSync(program || "."), ...Object.keys(Module._cache)].forEach(coverage.noteLoaded));
  flush();
}

// It goes first and leaves at once, so the signal then does what it would have done.
function finishOnSignal() {
  process.prependOnceListener("SIGTERM", () => {
    finish();
    if (!process.listenerCount("SIGTERM")) process.kill(pid, "SIGTERM");
  });
}

function enter(realm) {
  quietly(coverage.start);
  enterRealm(realm);
  if (plan.traced) quietly(() => require("./closely.cjs").watchChance(realm));
}

quietly(() => {
  if (MANAGER.test(program)) return;
  coverage = require("./coverage.cjs");
  // Now, before a test can mock what it needs, or empty the cache of modules.
  standIns = require("./standins.cjs");
  ({ takeEntries } = require("./journal.cjs"));
  ({ enterRealm } = require("./effects.cjs"));
  const hooks = { enter, flush, quietly, watch, remember: standIns.remember, start: () => quietly(coverage.start) };
  coverage.listenIn(quietly);
  loaders.commonJs(hooks);
  const onlyStartsOthers = execArgv.includes("--test") && !env.NODE_TEST_CONTEXT && !/isolation[= ]none/.test(execArgv.join(" "));
  if (env.VITEST) loaders.vitest(hooks);
  else if (plan.modules && isMainThread && !onlyStartsOthers && !NOT_NATIVE.test(program)) loaders.esModules(hooks);
  process.on("exit", finish);
  // Set by the launcher of `tests.start`, and never for a test's own process.
  if (env.CODEGENIE_APPLICATION && isMainThread) finishOnSignal();
});
