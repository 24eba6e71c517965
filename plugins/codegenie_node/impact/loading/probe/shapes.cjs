// Whether a package has a method on an object that only exists at run time, such as a callback's
// `req`. Its prototypes, its declarations and its source are asked, in that order.
"use strict";
const fs = require("fs");
const path = require("path");

const MAX_FILES = 3000;
const MAX_SHAPES = 20000;
const BUILT_IN = [Array, String, Number, Function, Promise, Map, Set, Date, RegExp, Error, Buffer];
const known = new Map();

function attempt(work, otherwise) {
  try {
    return work();
  } catch (_) {
    return otherwise;
  }
}

// `req` may stand for `request` or `FastifyRequest`, and `ctx` for `context`.
function resembles(variable, label) {
  const short = variable.replace(/[^a-z]/gi, "").toLowerCase();
  const words = [label, label.replace(/^.*(?=[A-Z][a-z])/, "")].map((word) => word.toLowerCase());
  const isShortFor = (word) =>
    word.startsWith(short) || (!/[aeiou]/.test(short) && new RegExp(`^${[...short].join(".*")}`).test(word));
  return short.length > 1 && words.some(isShortFor);
}

function modulesBehind(specifier, from) {
  const found = new Set([attempt(() => require.cache[from.require.resolve(specifier)])].filter(Boolean));
  for (const module of found) module.children.forEach((child) => found.add(child));
  return [...found].slice(0, MAX_FILES);
}

function shapesOf(exported, modules) {
  const shapes = [];
  const add = (label, value, depth) => {
    if (Object(value) !== value || shapes.length > MAX_SHAPES) return;
    if (typeof value === "function" && value.prototype) {
      shapes.push([label, value.prototype], [String(value.name), value.prototype]);
    }
    shapes.push([label, value]);
    for (const key of depth ? Object.keys(value) : []) {
      attempt(() => add(key, value[key], key === "default" && depth === 2 ? 1 : 0));
    }
  };
  attempt(() => add("", exported, 2));
  for (const module of modules) attempt(() => add(path.parse(module.id).name, module.exports, 1));
  return shapes;
}

function folderOf(specifier, from) {
  const name = specifier.split("/", specifier.startsWith("@") ? 2 : 1).join("/");
  const entry = attempt(() => from.require.resolve(specifier), "");
  const end = entry.lastIndexOf(`/node_modules/${name}/`);
  if (end >= 0) return `${entry.slice(0, end)}/node_modules/${name}`;
  const places = attempt(() => from.require.resolve.paths(name), []) || [];
  return places.map((place) => path.join(place, name)).find((place) => fs.existsSync(place));
}

function filesIn(folder, found = []) {
  for (const entry of attempt(() => fs.readdirSync(folder, { withFileTypes: true }), [])) {
    if (found.length >= MAX_FILES || entry.name === "node_modules") continue;
    if (entry.isDirectory()) filesIn(path.join(folder, entry.name), found);
    else if (/\.(d\.[cm]?ts|[cm]?js)$/.test(entry.name)) found.push(path.join(folder, entry.name));
  }
  return found;
}

function survey(specifier, from, exported) {
  if (known.has(exported)) return known.get(exported);
  const modules = modulesBehind(specifier, from);
  const texts = new Map();
  const textOf = (isDeclaration) => {
    if (!texts.has(isDeclaration)) {
      const files = new Set([...filesIn(folderOf(specifier, from)), ...modules.map((m) => m.id)]);
      const wanted = [...files].filter((file) => file.endsWith("ts") === isDeclaration);
      const read = (file) => attempt(() => fs.readFileSync(file, "latin1"), "");
      texts.set(isDeclaration, wanted.map(read));
    }
    return texts.get(isDeclaration);
  };
  known.set(exported, { shapes: shapesOf(exported, modules), textOf });
  return known.get(exported);
}

// The names of the classes and interfaces that declare the member.
function declarers(texts, member) {
  const names = [];
  const pattern = `\\b(?:interface|class|type)\\s+(\\w+)[^\\n]*\\{|^[ \\t]*(?:\\w+ )*(${member})\\??\\s*[(<:]`;
  for (const text of texts.filter((text) => new RegExp(member).test(text))) {
    let owner = "";
    for (const match of text.matchAll(new RegExp(pattern, "gm"))) {
      if (match[1]) owner = match[1];
      else names.push(owner);
    }
  }
  return names;
}

// `variable` is the name that a callback gives the object. A call's result has none.
function lookUp(specifier, from, exported, name, variable) {
  if (!/^[\w$]+$/.test(name) || BUILT_IN.some((type) => name in type.prototype)) return "unknown";
  const { shapes, textOf } = survey(specifier, from, exported);
  const fits = (label) => !variable || resembles(variable, label);
  const fitting = shapes.filter(([label]) => fits(label));
  if (fitting.some(([, shape]) => attempt(() => name in shape, false))) return "ok";
  const member = name.replace(/\$/g, "\\$");
  const owners = declarers(textOf(true), member);
  if (owners.length) return owners.some(fits) ? "ok" : "unknown";
  // It may be put on each object as that is made.
  const anywhere = `\\.${member}\\s*=[^=]|(?:^|[^.\\w$])${member}\\s*[(:]|["']${member}["']`;
  const onEach = `\\b(?:this|self|${(variable || "").replace(/\W/g, "")})\\.${member}\\s*=[^=]`;
  const defined = new RegExp(variable && fitting.length ? onEach : anywhere, "m");
  return textOf(false).some((text) => defined.test(text)) ? "unknown" : "missing";
}

// Outside strict mode an assignment to such a member is dropped in silence.
function isReadOnly(object, name) {
  for (let owner = Object(object); owner; owner = Object.getPrototypeOf(owner)) {
    const member = Object.getOwnPropertyDescriptor(owner, name);
    if (member) return !member.writable && !member.set;
  }
  return false;
}

// Of all the objects that a callback's `variable` may stand for, and that have the member.
function isReadOnlyOnAll(specifier, from, exported, name, variable) {
  const owners = survey(specifier, from, exported).shapes.filter(
    ([label, shape]) => resembles(variable, label) && attempt(() => name in shape, false),
  );
  return owners.length > 0 && owners.every(([, shape]) => isReadOnly(shape, name));
}

module.exports = { isReadOnly, isReadOnlyOnAll, lookUp };
