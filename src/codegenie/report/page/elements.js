// Small pieces of the page. Strings only ever become text nodes, and never markup.

function el(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (value) element.setAttribute(name, value);
  }
  element.append(...present(children));
  return element;
}

function present(children) {
  return children.flat(Infinity).filter(Boolean);
}

const NUMBERS = new Intl.NumberFormat("en-US");
const number = (value) => NUMBERS.format(value);
const count = (value, one, many = `${one}s`) => `${number(value)} ${value === 1 ? one : many}`;
const countRepositories = (value) => count(value, "repository", "repositories");
const clip = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}\u2026` : text);
const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);
const percent = (share) => (share < 0.001 ? "<0.1%" : `${(share * 100).toFixed(1)}%`);

const line = (...children) => el("p", null, children);
const quiet = (...children) => el("p", { class: "quiet" }, children);
const code = (text) => el("code", null, text);
const tag = (text, kind = "") => [" ", el("span", { class: `tag ${kind}` }, text)];
const mark = (kind, text) => el("span", { class: `state ${kind}` }, text);
const severityMark = (severity) => el("span", { class: `severity ${severity}` }, severity);
const list = (items) => items.length > 0 && el("ul", null, items.map((item) => el("li", null, item)));

function part(title, ...children) {
  return present(children).length > 0 && el("div", null, el("h3", null, title), children);
}

function outsideLink(url, text) {
  const isWeb = /^https?:\/\//.test(url ?? "");
  return isWeb ? el("a", { href: url, target: "_blank", rel: "noopener noreferrer" }, text) : text;
}

// Messages put commands between backticks.
function prose(text) {
  const pieces = text.split("`");
  return pieces.length % 2 ? pieces.map((piece, at) => (at % 2 ? code(piece) : piece)) : text;
}

function firstFew(values, most) {
  const distinct = [...new Set(values)];
  const more = distinct.length > most ? ` and ${number(distinct.length - most)} more` : "";
  return distinct.slice(0, most).map((value) => clip(value, 60)).join(", ") + more;
}

