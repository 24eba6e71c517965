// V8's coverage of the project's scripts, and which packages were loaded and called.
// Taking coverage resets it, so where the project takes its own, this only listens in.
"use strict";
const fs = require("fs");
const inspector = require("inspector");
const { dirname, join, resolve } = require("path");
const { installedPackage, pathOf, plan, sourceFile } = require("./places.cjs");
const { digest } = require("./values.cjs");

const { existsSync, readFileSync, readdirSync, renameSync, writeFileSync } = fs;
const { parse, stringify } = JSON;
const { post } = inspector.Session.prototype;
const ownFolder = process.env.NODE_V8_COVERAGE;
const releases = new Map();
const parsed = new Map();
const loaded = new Set();
const called = new Set();
// For each release that ran, whether it has any function. One that has none is used by loading it.
const hasCode = new Map();
let session = null;
let isProjects = Boolean(ownFolder);
let scripts = [];

function ask(method, parameters) {
  let answer;
  post.call(session, method, parameters, (_, result) => (answer = result));
  return answer;
}

function start() {
  if (session || !plan.recorded.length) return;
  session = new inspector.Session();
  session.connect();
  if (isProjects) return;
  ask("Profiler.enable");
  ask("Profiler.startPreciseCoverage", { callCount: true, detailed: true });
}

function listenIn(onTaken) {
  inspector.Session.prototype.post = function (method, ...rest) {
    if (method === "Profiler.startPreciseCoverage") isProjects = true;
    const callback = rest[rest.length - 1];
    if (method === "Profiler.takePreciseCoverage" && typeof callback === "function") {
      rest[rest.length - 1] = (error, answer) => {
        onTaken(() => digestCoverage(answer.result, true));
        callback(error, answer);
      };
    }
    return post.call(this, method, ...rest);
  };
}

// As name@version, since another copy of the package may not have moved.
function releaseOf(url) {
  const { folder, name } = installedPackage(url) || {};
  if (!plan.followed.includes(name)) return null;
  if (!releases.has(folder)) {
    releases.set(folder, `${name}@`);
    try {
      // Plug'n'Play replaces this function to read from its archives.
      releases.set(folder, `${name}@${parse(fs.readFileSync(`${folder}/package.json`, "utf8")).version}`);
    } catch (_) {
      // Without a version it stands for no release that moved.
    }
  }
  return releases.get(folder);
}

function noteLoaded(url) {
  const release = releaseOf(url);
  if (release) loaded.add(release);
}

const isNamed = ({ functionName }) => Boolean(functionName) && functionName !== "Object.<anonymous>";

// With `loading`, what a newly loaded package has run may have been part of loading it.
function digestCoverage(result, loading) {
  const fresh = new Set();
  const busy = new Set();
  for (const { url, scriptId, functions } of result) {
    const file = sourceFile(url);
    const release = !file && releaseOf(url);
    const ran = functions.filter(({ ranges }) => ranges[0].count > 0);
    if (file) scripts.push({ file, scriptId, ranges: functions.flatMap(rangesOf) });
    if (!release || !ran.length) continue;
    if (!loaded.has(release)) fresh.add(release);
    hasCode.set(release, hasCode.get(release) || functions.length > 2 || functions.some(isNamed));
    if (ran.some(isNamed)) busy.add(release);
  }
  for (const release of fresh) loaded.add(release);
  for (const release of busy) if (!(loading && fresh.has(release))) called.add(release);
}

// Without blocks, it is only known that some part of the function ran.
function rangesOf({ ranges, isBlockCoverage }) {
  return ranges.map((range) => [range.startOffset, range.endOffset, isBlockCoverage && range.count > 0]);
}

function take(loading) {
  if (session && ownFolder) takeFromFolder(loading);
  if (session && !isProjects) digestCoverage(ask("Profiler.takePreciseCoverage").result, loading);
}

// Node writes one more file to the project's folder of coverage, whose reader adds them all up.
function takeFromFolder(loading) {
  const known = new Set(existsSync(ownFolder) ? readdirSync(ownFolder) : []);
  require("v8").takeCoverage();
  for (const name of readdirSync(ownFolder)) {
    if (known.has(name) || !name.startsWith(`coverage-${process.pid}-`)) continue;
    digestCoverage(parse(readFileSync(join(ownFolder, name), "utf8")).result, loading);
  }
  // Node names the file by the millisecond, and its last one must not replace this.
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 2);
}

function sourceMap(file, url) {
  const inline = /^data:[^,]*;base64,/.exec(url);
  if (inline) return { map: Buffer.from(url.slice(inline[0].length), "base64").toString(), folder: dirname(file) };
  const path = url && resolve(dirname(file), pathOf(url));
  return path && existsSync(path) ? { map: readFileSync(path, "utf8"), folder: dirname(path) } : {};
}

// The script as V8 got it, after every transform. Returns the name that it is kept under.
function keepScript(file, scriptId, folder) {
  if (!parsed.size) {
    session.on("Debugger.scriptParsed", ({ params }) => {
      if (sourceFile(params.url)) parsed.set(params.scriptId, params);
    });
    ask("Debugger.enable");
    ask("Debugger.setSkipAllPauses", { skip: true });
  }
  const { hash, sourceMapURL } = parsed.get(scriptId);
  const name = `script-${digest(file + hash)}`;
  if (!existsSync(`${folder}/${name}`)) {
    const text = Buffer.from(ask("Debugger.getScriptSource", { scriptId }).scriptSource).toString();
    const draft = `${folder}/draft-${name}-${process.pid}-${require("worker_threads").threadId}`;
    writeFileSync(draft, stringify({ text, root: plan.root, ...sourceMap(`${plan.root}/${file}`, sourceMapURL || "") }));
    renameSync(draft, `${folder}/${name}`);
  }
  return name;
}

function collect(folder, loading) {
  take(loading);
  const taken = scripts.map(({ file, scriptId, ranges }) => ({ file, ranges, kept: keepScript(file, scriptId, folder) }));
  scripts = [];
  const data = [...loaded].filter((release) => hasCode.get(release) === false);
  return { scripts: taken, loaded: [...loaded], called: [...called, ...data] };
}

module.exports = { collect, listenIn, loaded, noteLoaded, start, take };
