// The four tables. A column has a title, the value that sorts it, and its cell. It is left out if
// `when` is false, or if the filter that `unless` names is set.

const STATE_ORDER = Object.keys(data.states);
const STATUS_ORDER = Object.keys(data.statuses);
const whole = (text) => el("span", { class: "whole" }, clip(text, 40));

function drill(query, changes, text) {
  const href = address(query, { view: "findings", sort: "", ...changes });
  return el("a", { href, class: "strong" }, clip(text, 120));
}

function tags({ exploited, isNew, total }) {
  const someNew = isNew && (isNew < total ? `${number(isNew)} new` : "New");
  return [exploited && tag("Exploited", "exploited"), someNew && tag(someNew, "new")];
}

function figure(title, value, more = {}) {
  return { title, value, numeric: true, cell: (row) => value(row) && number(value(row)), ...more };
}

const worst = { title: "Severity", value: (row) => row.rank, cell: (row) => severityMark(data.severities[row.rank]) };
const epss = {
  title: "EPSS",
  numeric: true,
  when: findings.some((finding) => finding.epss !== null),
  value: (row) => row.epss ?? -1,
  cell: (row) => (row.epss ?? -1) >= 0 && percent(row.epss),
};
const spread = figure("Repositories", (group) => group.repositories.size, { when: repositories.length > 1, unless: "repo" });
const total = figure("Findings", (group) => group.total);
const production = figure("Production", (group) => group.production);
const fixed = figure("Fixed", (group) => group.fixed, { when: findings.some((finding) => finding.status === "fixed") });
const widestFirst = (a, b) =>
  !!b.exploited - !!a.exploited || a.rank - b.rank || b.repositories.size - a.repositories.size || b.total - a.total;

const VIEWS = {
  repositories: {
    title: "Repositories",
    keyOf: (finding) => finding.repository,
    evenIfEmpty: (selection) => selection.named,
    order: (a, b) =>
      (b.key.state === "not_checked") - (a.key.state === "not_checked") ||
      b.exploited - a.exploited || b.critical - a.critical || b.high - a.high || b.total - a.total ||
      STATE_ORDER.indexOf(a.key.state) - STATE_ORDER.indexOf(b.key.state),
    rowClass: (group) => group.key.state === "not_checked" && "not_checked",
    columns: {
      name: {
        title: "Repository",
        value: (group) => group.key.name,
        cell: (group, query) => [
          drill(query, { repo: group.key.key, state: "" }, group.key.name),
          tags(group),
          group.key.problems.length > 0 && quiet(prose(clip(group.key.problems[0], 90))),
        ],
      },
      owner: {
        title: "Owner",
        when: repositories.some((repository) => repository.owner),
        value: (group) => group.key.owner,
        cell: ({ key }, query) => key.owner && el("a", { href: address(query, { owner: key.owner }) }, whole(key.owner)),
      },
      state: { title: "State", value: (group) => STATE_ORDER.indexOf(group.key.state), cell: (group) => stateOf(group.key) },
      critical: figure("Critical", (group) => group.critical, { cell: (group) => group.critical && el("span", { class: "alarm" }, number(group.critical)) }),
      high: figure("High", (group) => group.high),
      production,
      total: { ...total, cell: (group) => (group.key.unread ? unreadTotal(group) : number(group.total)) },
      fixed,
      branch: {
        title: "Branch",
        when: repositories.some((repository) => repository.branch),
        value: (group) => group.key.gate?.confidence ?? "",
        cell: ({ key }) => key.branch && [
          pullLink(key) || whole(key.branch.name),
          key.gate?.verdict === "pass" && quiet(whole(`${key.gate.confidence} confidence`)),
        ],
      },
    },
  },
  advisories: {
    title: "Advisories",
    keyOf: (finding) => finding.advisory,
    order: widestFirst,
    columns: {
      name: {
        title: "Advisory",
        value: (group) => group.key,
        cell: (group, query) => [
          drill(query, { advisory: group.key }, group.first.summary || group.key),
          tags(group),
          quiet(firstFew([group.key, ...group.first.aliases], 3)),
        ],
      },
      package: { title: "Package", value: (group) => group.first.name, cell: (group) => firstFew(group.members.map((finding) => finding.name), 2) },
      severity: worst, epss, repositories: spread, production, total, fixed,
    },
  },
  packages: {
    title: "Packages",
    keyOf: (finding) => finding.name,
    order: widestFirst,
    columns: {
      name: {
        title: "Package",
        value: (group) => group.key,
        cell: (group, query) => [
          drill(query, { package: group.key }, group.key),
          tags(group),
          quiet(firstFew(group.members.map((finding) => finding.version), 5)),
        ],
      },
      severity: worst, epss, repositories: spread, production, total, fixed,
    },
  },
  findings: {
    title: "Findings",
    order: (a, b) => a.id - b.id,
    columns: {
      name: { title: "Finding", value: (finding) => finding.name, cell: findingName },
      repository: {
        title: "Repository",
        when: repositories.length > 1,
        unless: "repo",
        value: (finding) => finding.repository.name,
        cell: ({ repository }, query) => el("a", { href: address(query, { repo: repository.key }) }, clip(repository.name, 60)),
      },
      severity: worst,
      epss,
      use: { title: "Used in", value: (finding) => -finding.production, cell: (finding) => whole(finding.production ? "Production" : "Development") },
      status: { title: "Status", value: (finding) => STATUS_ORDER.indexOf(finding.status), cell: findingStatus },
    },
  },
};

function rowsOf(view, selection) {
  if (!view.keyOf) return [...selection.findings];
  return groupBy(selection.findings, view.keyOf, view.evenIfEmpty?.(selection));
}

function sizeOf(view, selection) {
  if (!view.keyOf) return selection.findings.length;
  return new Set(selection.findings.map(view.keyOf).concat(view.evenIfEmpty?.(selection) ?? [])).size;
}

function unreadTotal(group) {
  return group.total ? `${number(group.total)}+` : "not known";
}

function findingName(finding, query) {
  const isOpen = query.open === String(finding.id);
  const toggle = {
    href: address(query, { open: isOpen ? "" : String(finding.id) }),
    class: "strong",
    "aria-expanded": String(isOpen),
    "data-key": `finding-${finding.id}`,
  };
  return [
    el("a", toggle, clip(`${finding.name} ${finding.version}`, 120)),
    tags(finding),
    quiet(clip(finding.aliases.find((alias) => alias.startsWith("CVE-")) ?? finding.advisory, 40), " \u00b7 ", clip(finding.summary, 110)),
  ];
}

function findingStatus(finding) {
  const hint =
    (finding.status === "open" && `in ${finding.fixedVersion}`) ||
    (finding.status === "blocked" && finding.why?.[0]) ||
    (finding.upgrade?.[4] && "unproven major") ||
    finding.upgrade?.[2];
  return [mark(finding.status, data.statuses[finding.status]), hint && quiet(clip(hint, 60))];
}

