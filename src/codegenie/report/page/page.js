// The address holds the view, the filters, the order and the open finding. The page follows it.

const ROWS = 100;
const PRINTED_ROWS = 1000;
const TYPING_PAUSE_MS = 120;
const byId = (id) => document.getElementById(id);
const controls = [...document.querySelectorAll(".filters [name]")];
const search = controls.find((control) => control.name === "q");
let limit = ROWS;
let shownAddress = null;

function render() {
  const query = readAddress();
  const selection = select(query);
  const view = VIEWS[query.view];
  const rows = sorted(rowsOf(view, selection), view, query.sort ?? "");
  const opened = rows.find((row) => query.open && String(row.id) === query.open);
  const shown = rows.slice(0, limit);
  if (opened && !shown.includes(opened)) shown.unshift(opened);

  for (const control of controls) showValue(control, query[control.name] ?? "");
  byId("views").replaceChildren(...Object.keys(VIEWS).map((name) => tab(name, selection, query)));
  byId("count").textContent = countLine(selection, shown.length, rows.length);
  byId("chips").replaceChildren(...present(chips(query, selection)));
  byId("results").replaceChildren(
    ...present([
      subjects(query),
      doubt(query, selection),
      rows.length ? table(view, shown, opened, query) : el("p", { class: "empty" }, "Nothing that was found matches."),
      rows.length > limit && moreButton(),
    ]),
  );
}

function sorted(rows, view, sort) {
  rows.sort(view.order);
  const name = sort.replace(/^-/, "");
  if (!Object.hasOwn(view.columns, name)) return rows;
  const { value } = view.columns[name];
  const values = [...new Set(rows.map(value))];
  const collator = new Intl.Collator("en", { numeric: true });
  values.sort((a, b) => (typeof a === "string" ? collator.compare(a, b) : a - b));
  if (sort !== name) values.reverse();
  const places = new Map(values.map((each, place) => [each, place]));
  return rows.sort((a, b) => places.get(value(a)) - places.get(value(b)));
}

function showValue(control, value) {
  if (control.type === "checkbox") control.checked = Boolean(value);
  else if (control !== search || !typing) control.value = value;
}

function tab(name, selection, query) {
  const attributes = {
    href: address(query, { view: name, sort: "" }),
    "aria-current": name === query.view && "page",
    "data-key": `view-${name}`,
  };
  return el("a", attributes, VIEWS[name].title, " ", el("span", null, number(sizeOf(VIEWS[name], selection))));
}

function countLine(selection, shown, all) {
  const affected = new Set(selection.findings.map((finding) => finding.repository)).size;
  const where = affected ? ` in ${countRepositories(affected)}` : "";
  const cut = shown < all ? ` Showing ${number(shown)} of ${number(all)} rows.` : "";
  return `${count(selection.findings.length, "finding")}${where}.${cut}`;
}

function chips(query, selection) {
  const labels = {
    repo: repositories.find((repository) => repository.key === query.repo)?.name ?? query.repo,
    owner: query.owner,
    advisory: query.advisory,
    package: query.package,
    unread: "Not read in full",
    step: data.steps.find(([key]) => key === query.step)?.[1] ?? query.step,
  };
  for (const control of controls) {
    const label = control.selectedOptions?.[0]?.text ?? control.labels[0]?.textContent.trim();
    labels[control.name] = label ?? `\u201c${query[control.name]}\u201d`;
  }
  const active = Object.keys(labels).filter((name) => query[name]);
  const chip = (name) => ({ class: "chip", href: address(query, { [name]: "" }), title: "Remove this filter" });
  return [
    active.map((name) => el("a", chip(name), clip(labels[name], 80))),
    active.length > 1 && el("a", { class: "clear", href: address({ view: query.view }) }, "Clear all"),
    selection.uncounted > 0 &&
      el("a", { href: address(query, { status: "all" }) }, `${number(selection.uncounted)} more ignored or gone`),
  ];
}

function subjects(query) {
  const only = repositories.length === 1 && repositories[0];
  const repository = only || repositories.find((each) => each.key === query.repo);
  const finding = query.advisory && findings.find((each) => each.advisory === query.advisory);
  return [repository && repositorySubject(repository), finding && advisorySubject(finding)];
}

// No search may read as an all-clear while something was not read.
function doubt(query, { unread }) {
  if (!unread.length || query.unread || query.state === "not_checked") return null;
  const href = address({ view: "repositories", unread: "1" });
  const link = el("a", { href }, countRepositories(unread.length));
  return el("p", { class: "doubt" }, link, " could not be read in full, and may have more than is shown here.");
}

function table(view, rows, opened, query) {
  const columns = Object.entries(view.columns).filter(([, column]) => column.when !== false && !query[column.unless]);
  const body = rows.map((row) => [
    el(
      "tr",
      { class: row === opened ? "opened" : view.rowClass?.(row) },
      columns.map(([name, column]) => cell(name, column, row, query)),
    ),
    row === opened && el("tr", { class: "detail" }, el("td", { colspan: columns.length }, findingDetail(row))),
  ]);
  const head = el("tr", null, columns.map(([name, column]) => heading(name, column, query)));
  return el("table", { class: "list", "aria-label": view.title }, el("thead", null, head), el("tbody", null, body));
}

function heading(name, column, query) {
  const [first, second] = column.numeric ? [`-${name}`, name] : [name, `-${name}`];
  const direction = (query.sort === name && "ascending") || (query.sort === `-${name}` && "descending");
  const link = { href: address(query, { sort: query.sort === first ? second : first }), "data-key": `sort-${name}` };
  return el("th", { scope: "col", class: column.numeric && "number", "aria-sort": direction }, el("a", link, column.title));
}

function cell(name, column, row, query) {
  const content = column.cell(row, query);
  if (!column.numeric) return el("td", { class: name === "name" && "lead" }, content);
  if (!content) return el("td", { class: "number quiet nothing" }, "\u2013");
  return el("td", { class: "number", "data-label": column.title }, content);
}

function moreButton() {
  const button = el("button", { type: "button" }, "Show more");
  button.addEventListener("click", () => {
    const firstAdded = limit;
    limit += 5 * ROWS;
    render();
    byId("results").querySelectorAll("td.lead > a")[firstAdded]?.focus();
  });
  return button;
}

function goToDetails() {
  byId("explore").focus({ preventScroll: true });
  (document.querySelector("tr.opened") ?? byId("explore")).scrollIntoView();
}

// Whoever used a control, a tab or a row stays on it. Any other link leads to the details.
function follow() {
  const focused = document.activeElement;
  const key = focused?.dataset.key;
  const withoutOpen = address(readAddress());
  if (withoutOpen !== shownAddress) limit = ROWS;
  shownAddress = withoutOpen;
  render();
  const same = key && document.querySelector(`[data-key="${key}"]`);
  if (same) same.focus();
  else if (location.hash && !controls.includes(focused)) goToDetails();
}

let typing = null;

function applyControls(event) {
  clearTimeout(typing);
  typing = null;
  const values = controls.map((control) => [control.name, control.type === "checkbox" ? control.checked && "1" : control.value]);
  const target = address(readAddress(), Object.fromEntries(values));
  // Back should undo a choice, but not each letter.
  if (event) location.assign(target);
  else location.replace(target);
}

function offerChoices() {
  const has = (name, value) => findings.some((finding) => finding[name] === value);
  const choices = {
    severity: data.severities.map((severity) => [severity, sentence(severity)]),
    status: [
      ...Object.entries(data.statuses).filter(([status]) => status === "gone" || has("status", status)),
      ["all", "All, with ignored and gone"],
    ],
    state: Object.entries(data.states),
  };
  for (const control of controls) {
    control.append(...(choices[control.name] ?? []).map(([value, text]) => new Option(text, value)));
    if (control !== search) control.addEventListener("change", applyControls);
  }
}

search.addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(() => applyControls(), TYPING_PAUSE_MS);
});

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target === search) return;
  const query = readAddress();
  if (event.key === "/") {
    event.preventDefault();
    search.focus();
    search.select();
  } else if (event.key === "Escape" && query.open) {
    document.querySelector('[aria-expanded="true"]')?.focus();
    location.assign(address(query));
  }
});

// A link to the address that is already shown changes nothing, but should still lead there.
document.addEventListener("click", (event) => {
  const link = event.target.closest("a");
  if (link?.getAttribute("href") === location.hash && !byId("explore").contains(link)) goToDetails();
});

document.querySelector(".skip").addEventListener("click", (event) => {
  event.preventDefault();
  goToDetails();
});

let limitOnScreen = limit;
window.addEventListener("beforeprint", () => {
  limitOnScreen = limit;
  limit = Math.max(limit, PRINTED_ROWS);
  byId("notes")?.setAttribute("open", "");
  render();
});
window.addEventListener("afterprint", () => {
  limit = limitOnScreen;
  render();
});

window.addEventListener("hashchange", follow);
offerChoices();
byId("controls").hidden = false;
follow();
