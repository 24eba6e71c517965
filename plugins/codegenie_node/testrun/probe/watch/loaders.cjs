// Where each way of loading modules hands a package to one of the project's files.
"use strict";
const { Buffer } = require("buffer");
const Module = require("module");
const { pathToFileURL } = require("url");
const vm = require("vm");
const { projectFile, sourceFile, watchedPackage } = require("./places.cjs");

const { apply } = Reflect;
const MOCHA_LOADER = /\/mocha\/lib\/(nodejs\/)?esm-utils\.js$/;
let onlyImportIsHooked = false;

// `hooks` has `start()`, for before the project's code is compiled, `watch(name)`, which gives a
// function from exports to their stand-in, `remember(exports)`, for before a test can mock them,
// `enter(realm)` and `flush()`.
function given(hooks, importer, specifier, exports) {
  const name = watchedPackage(specifier);
  const standIn = name && projectFile(importer) && hooks.watch(name);
  if (standIn) hooks.quietly(() => hooks.remember(exports));
  return standIn && sourceFile(importer) ? standIn(exports) : exports;
}

function commonJs(hooks) {
  const { _load: load } = Module;
  Module._load = function (request, parent) {
    const exports = apply(load, this, arguments);
    if (request === "jest-runtime") hooks.quietly(() => jest(hooks, (exports.default || exports).prototype));
    return parent ? given(hooks, parent.filename, request, exports) : exports;
  };
  const { _compile: compile } = Module.prototype;
  Module.prototype._compile = function (_, filename, format) {
    // Mocha then imports the file, which takes it through the hook that `require` would pass by.
    if (format === "module" && onlyImportIsHooked && MOCHA_LOADER.test((this.parent || {}).filename)) {
      throw Object.assign(new Error(`${filename} is an ES module`), { code: "ERR_REQUIRE_ESM" });
    }
    if (projectFile(filename)) hooks.start();
    return apply(compile, this, arguments);
  };
}

const patched = new WeakSet();

function jest(hooks, runtime) {
  const { requireModuleOrMock, requireModule, teardown } = runtime;
  if (patched.has(runtime) || !requireModuleOrMock || !teardown) return;
  patched.add(runtime);
  runtime.requireModule = function () {
    if (!patched.has(this) && patched.add(this)) hooks.enter(this._environment.global);
    return apply(requireModule, this, arguments);
  };
  runtime.requireModuleOrMock = function (importer, specifier) {
    return given(hooks, importer, specifier, apply(requireModuleOrMock, this, arguments));
  };
  runtime.teardown = function () {
    if (patched.has(this)) hooks.flush({ forget: true });
    return apply(teardown, this, arguments);
  };
}

// Vitest compiles each module to a function, whose parameters include its way to import.
function vitest(hooks) {
  for (const method of ["runInThisContext", "runInContext"]) {
    const run = vm[method];
    vm[method] = function (code, ...rest) {
      const { filename } = rest[rest.length - 1] || {};
      const [, list] = (projectFile(filename) && /^[^(]{0,40}\(([^)]*__vite_ssr_import__[^)]*)\)/.exec(code)) || [];
      if (list) hooks.start();
      const compiled = apply(run, this, arguments);
      if (!list || !sourceFile(filename)) return compiled;
      const names = list.split(",").map((name) => name.trim());
      const importing = (load) => (specifier, ...more) => {
        const loading = load(specifier, ...more);
        return watchedPackage(specifier) ? loading.then((exports) => given(hooks, filename, specifier, exports)) : loading;
      };
      const isImport = (n) => /^__vite_ssr_(dynamic_)?import__$/.test(names[n]);
      return (...args) => compiled(...args.map((value, n) => (isImport(n) ? importing(value) : value)));
    };
  }
  Module.syncBuiltinESMExports();
  // A worker is killed as soon as it has said that its file is done.
  const isDone = (message) => Buffer.isBuffer(message) ? message.includes("testfileFinished") :
    message && (message.taskId !== undefined || message.type === "testfileFinished");
  for (const [holder, method] of [[process, "send"], [require("worker_threads").MessagePort.prototype, "postMessage"]]) {
    const send = holder[method];
    if (!send) continue;
    holder[method] = function (message) {
      if (isDone(message)) hooks.flush();
      return apply(send, this, arguments);
    };
  }
}

function esModules(hooks) {
  Object.defineProperty(process, Symbol.for("codegenie.watch"), { value: hooks.watch });
  hooks.start();
  if (Module.registerHooks) Module.registerHooks(require("./facade.cjs"));
  else if (Module.register) Module.register(pathToFileURL(`${__dirname}/facade.cjs`));
  onlyImportIsHooked = !Module.registerHooks;
}

module.exports = { commonJs, esModules, vitest };
