// A resolve hook for ES modules. The project's import of a watched package gets a module that
// re-exports it, with stand-ins for the names that the importing file calls.
"use strict";
const { readFileSync } = require("fs");
const { pathOf, sourceFile, watchedPackage } = require("./places.cjs");

const { stringify } = JSON;
const literally = (text) => text.replace(/[^\w]/g, "\\$&");
const all = (text, pattern) => [...text.matchAll(new RegExp(pattern, "g"))];

// `needed` must exist, as they must for the importer. Null if an import is not understood.
function importedNames(text, specifier) {
  const quoted = `["']${literally(specifier)}["']`;
  const statements = all(text, `\\b(import|export)\\s*([\\w$\\s,*]*(?:\\{[^{}]*\\})?)\\s*from\\s*${quoted}`);
  const dynamic = all(text, `(?:(\\{[^{}]*\\}|[\\w$]+)\\s*=\\s*await\\s+)?\\bimport\\(\\s*${quoted}`);
  if (statements.length + dynamic.length !== all(text, `(from|import|\\()\\s*${quoted}`).length) return null;
  const [needed, optional] = [new Set(), new Set()];
  const membersOf = (local) => all(text, `(?<![\\w$.])${literally(local)}\\.([\\w$]+)\\s*[(.\`]`).map((found) => found[1]);
  const isUsed = (local) => new RegExp(`(?<![\\w$.])${literally(local)}(\\s*[(\`]|\\.\\w+\\s*[(.]|<[^<>()]*>\\()`).test(text);
  for (const [, verb, clause] of statements) {
    if (/^type\s+[^,]/.test(clause)) continue;
    const [, whole] = /\*\s*as\s+([\w$]+)/.exec(clause) || [];
    const [, main] = /^([\w$]+)/.exec(clause) || [];
    if (main) needed.add("default");
    if (whole) ["default", ...membersOf(whole)].forEach((name) => optional.add(name));
    for (const part of (/\{([^]*)\}/.exec(clause) || ["", ""])[1].replace(/\/\/.*|\/\*[^]*?\*\//g, "").split(",")) {
      const [, name, local = name] = /^\s*([\w$]+)(?:\s+as\s+([\w$]+))?\s*$/.exec(part) || [];
      if (name === "default" || (name && verb === "import" && isUsed(local))) needed.add(name);
    }
  }
  for (const [, target = ""] of dynamic) {
    const names = target[0] === "{" ? all(target, "[{,]\\s*([\\w$]+)").map((found) => found[1]) : target ? membersOf(target) : [];
    ["default", ...names].forEach((name) => optional.add(name));
  }
  return { needed: [...needed], optional: [...optional].filter((name) => !needed.has(name)) };
}

function facade(specifier, context, resolved) {
  const name = watchedPackage(specifier);
  const isImport = ![...(context.conditions || [])].includes("require");
  if (!name || !isImport || !sourceFile(context.parentURL)) return resolved;
  if (!/^file:.*\.[cm]?js$/.test(resolved.url)) return resolved;
  const names = importedNames(readFileSync(pathOf(context.parentURL), "utf8"), specifier);
  if (!names) return resolved;
  const url = stringify(resolved.url);
  const lines = [
    `import * as real from ${url}; export * from ${url};`,
    `import { ${names.needed.map((key, n) => `${key} as needed${n}`)} } from ${url};`,
    `const watch = process[Symbol.for("codegenie.watch")](${stringify(name)});`,
    ...[...names.needed, ...names.optional].map((key, n) => `const v${n} = watch(real.${key}, "${key}"); export { v${n} as ${key} };`),
  ];
  return { url: `data:text/javascript,${encodeURIComponent(lines.join("\n"))}`, format: "module", shortCircuit: true };
}

function orReal(specifier, context, resolved) {
  try {
    return facade(specifier, context, resolved);
  } catch (_) {
    return resolved;
  }
}

exports.resolve = function resolve(specifier, context, next) {
  const { parentURL, conditions } = context;
  const resolved = next(specifier, context);
  const finish = (found) => orReal(specifier, { parentURL, conditions }, found);
  return resolved.then ? resolved.then(finish) : finish(resolved);
};
