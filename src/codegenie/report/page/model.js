// The run's data, and the part of it that the address asks for.

const data = JSON.parse(document.getElementById("data").textContent);
const repositories = data.repositories;
const findings = data.findings.map(readFinding);

function readFinding([repository, line, step, ...places], id) {
  const [flaw, name, version, fixedVersion, status, chain, file, flags, why, upgrade] = places.map(
    (place) => data.shared[place],
  );
  const [advisory, severity, summary, aliases, exploited, epss, url] = flaw;
  const [path, workspace] = file;
  const [production, imported, bundled, isNew] = flags;
  return {
    id, repository: repositories[repository], step: data.steps[step]?.[0],
    advisory, severity, summary, aliases, exploited, epss, url,
    name, version, fixedVersion, chain, path, line, workspace, production, imported, bundled,
    status, isNew, why, upgrade, rank: data.severities.indexOf(severity), text: null,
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

