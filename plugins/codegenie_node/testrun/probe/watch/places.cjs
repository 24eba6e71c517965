// What to watch, and whose code a file is.
"use strict";
const { readFileSync } = require("fs");
const { fileURLToPath } = require("url");

const plan = JSON.parse(readFileSync(`${__dirname}/plan.json`, "utf8"));
const TEST = new RegExp(plan.tests);
const FOREIGN = /(^|\/)(node_modules|\.yarn)\/|(^|\/)\.pnp\./;
const PACKAGE = /^(.*\/node_modules\/((?:@[^/]+\/)?[^/]+))/;
const RealError = Error;

function pathOf(url) {
  return url.startsWith("file://") ? fileURLToPath(url) : url;
}

// From the project's folder, or null for a file that is not the project's own.
function projectFile(url) {
  const path = typeof url === "string" ? pathOf(url) : "";
  if (!path.startsWith(`${plan.root}/`)) return null;
  const file = path.slice(plan.root.length + 1).split("?")[0];
  return FOREIGN.test(file) ? null : file;
}

function sourceFile(url) {
  const file = projectFile(url);
  return file && !TEST.test(file) ? file : null;
}

function installedPackage(url) {
  const found = PACKAGE.exec(pathOf(url));
  return found && { folder: found[1], name: found[2] };
}

// The watched package that an import names, whether bare or resolved.
function watchedPackage(specifier) {
  if (typeof specifier !== "string") return null;
  const bare = specifier.split("/", specifier[0] === "@" ? 2 : 1).join("/");
  const { name } = installedPackage(specifier) || { name: bare };
  return plan.recorded.includes(name) ? name : null;
}

// The frames that led to `callee`, as V8 gives them: no source map has been applied.
function framesAbove(callee, limit) {
  const { prepareStackTrace, stackTraceLimit } = RealError;
  const holder = {};
  try {
    RealError.prepareStackTrace = (_, frames) => frames;
    RealError.stackTraceLimit = limit;
    RealError.captureStackTrace(holder, callee);
    return Array.isArray(holder.stack) ? holder.stack : [];
  } finally {
    RealError.prepareStackTrace = prepareStackTrace;
    RealError.stackTraceLimit = stackTraceLimit;
  }
}

function placeOf(frame) {
  const file = frame && sourceFile(frame.getFileName());
  return file ? { file, line: frame.getLineNumber(), column: frame.getColumnNumber() } : null;
}

module.exports = {
  framesAbove, installedPackage, pathOf, placeOf, plan, projectFile, sourceFile, watchedPackage,
};
