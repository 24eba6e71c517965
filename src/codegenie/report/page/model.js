// The run's data, and the part of it that the address asks for.

const data = JSON.parse(document.getElementById("data").textContent);
const repositories = data.repositories;
const findings = data.findings.map(readFinding);

// The columns are those of data.py. Destructuring would read better, but is slow for 50,000 rows.
function readFinding(row, id) {
  const { shared } = data;
  const flaw = shared[row[3]];
  const file = shared[row[9]];
  const flags = shared[row[10]];
  return {
    id,
    repository: repositories[row[0]],
    line: row[1],
    step: row[2] < 0 ? null : data.steps[row[2]][0],
    advisory: flaw[0], severity: flaw[1], summary: flaw[2], aliases: flaw[3],
    exploited: flaw[4], epss: flaw[5], url: flaw[6],
    rank: data.severities.indexOf(flaw[1]),
    name: shared[row[4]],
    version: shared[row[5]],
    fixedVersion: shared[row[6]],
    status: shared[row[7]],
    chain: shared[row[8]],
    path: file[0], workspace: file[1],
    production: flags[0], imported: flags[1], bundled: flags[2], isNew: flags[3],
    why: shared[row[11]],
    upgrade: shared[row[12]],
    text: null,
  };
}

function counts(finding) {
  return finding.status !== "ignored" && finding.status !== "gone";
}

// Each filter of the address, and whether a finding passes it.
const FILTERS = {
  severity: (finding, value) => finding.severity === value,
  exploited: (finding) => finding.exploited,
  production: (finding) => finding.production,
  imported: (finding) => finding.imported,
  new: (finding) => finding.isNew,
  advisory: (finding, value) => finding.advisory === value,
  package: (finding, value) => finding.name === value,
  step: (finding, value) => finding.step === value,
};

function readAddress() {
  const query = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  if (!Object.hasOwn(VIEWS, query.view)) {
    query.view = repositories.length > 1 ? "repositories" : "findings";
  }
  return query;
}

function address(query, changes) {
  const entries = Object.entries({ ...query, open: "", ...changes });
  return `#${new URLSearchParams(entries.filter(([, value]) => value))}`;
}

function repositoryText(repository) {
  return `${repository.id} ${repository.owner}`.toLowerCase();
}

function searchText(finding) {
  finding.text ??= [
    repositoryText(finding.repository), finding.advisory, ...finding.aliases, finding.summary,
    `${finding.name}@${finding.version}`, ...finding.chain, finding.path,
  ].join(" ").toLowerCase();
  return finding.text;
}

function select(query) {
  const words = (query.q ?? "").toLowerCase().split(/\s+/).filter(Boolean);
  const hasWords = (text) => words.every((word) => text.includes(word));
  const filters = Object.keys(FILTERS).filter((name) => query[name]);
  const inScope = (repository) =>
    (!query.repo || repository.key === query.repo) &&
    (!query.owner || repository.owner === query.owner) &&
    (!query.unread || repository.unread) &&
    (!query.state || repository.state === query.state);
  const matching = findings.filter(
    (finding) =>
      inScope(finding.repository) &&
      filters.every((name) => FILTERS[name](finding, query[name])) &&
      (!words.length || hasWords(searchText(finding))),
  );
  const hasStatus = (finding) => query.status === "all" || finding.status === query.status;
  const selected = matching.filter(query.status ? hasStatus : counts);
  const scope = repositories.filter(inScope);
  const aboutFindings = filters.length || (query.status && query.status !== "all");
  return {
    findings: selected,
    uncounted: query.status ? 0 : matching.length - selected.length,
    // These are listed even if they have no finding.
    named: aboutFindings ? [] : scope.filter((repository) => hasWords(repositoryText(repository))),
    unread: scope.filter((repository) => repository.unread),
  };
}

function newGroup(key) {
  return {
    key, first: null, total: 0, exploited: 0, critical: 0, high: 0, production: 0, fixed: 0,
    isNew: 0, epss: -1, rank: data.severities.length, members: [], repositories: new Set(),
  };
}

function groupBy(selected, keyOf, evenIfEmpty = []) {
  const groups = new Map(evenIfEmpty.map((key) => [key, newGroup(key)]));
  for (const finding of selected) {
    const key = keyOf(finding);
    if (!groups.has(key)) groups.set(key, newGroup(key));
    const group = groups.get(key);
    group.first ??= finding;
    group.members.push(finding);
    group.repositories.add(finding.repository);
    group.total += 1;
    group.rank = Math.min(group.rank, finding.rank);
    group.epss = Math.max(group.epss, finding.epss ?? -1);
    if (finding.exploited) group.exploited += 1;
    if (finding.severity === "critical") group.critical += 1;
    if (finding.severity === "high") group.high += 1;
    if (finding.production) group.production += 1;
    if (finding.status === "fixed") group.fixed += 1;
    if (finding.isNew) group.isNew += 1;
  }
  return [...groups.values()];
}

