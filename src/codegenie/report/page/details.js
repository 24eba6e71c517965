// All that is known of one finding, repository or advisory.

function findingDetail(finding) {
  const onBranch = finding.status === "fixed" || finding.status === "unproven";
  return el(
    "div",
    { class: "parts" },
    part("Dependency chain", chainOf(finding)),
    part("Advisory", aboutAdvisory(finding)),
    part(finding.status === "ignored" ? "Why it is ignored" : "Why it stays", whyOf(finding)),
    part("The upgrade and its evidence", upgradeOf(finding, onBranch)),
    onBranch && part("Branch", branchOf(finding.repository), verdictOf(finding.repository)),
  );
}

function chainOf(finding) {
  const place = code(finding.line ? `${finding.path}:${finding.line}` : finding.path);
  if (finding.status === "gone") return line("The last run found it in ", place, ". This one did not.");
  if (finding.status === "unconfirmed") return line("An earlier run found it in ", place, ".");
  const root = finding.workspace && finding.workspace !== "." ? finding.workspace : finding.repository.name;
  const links = [root, ...finding.chain, `${finding.name}@${finding.version}`];
  const facts = [
    `${finding.chain.length ? "An indirect" : "A direct"} dependency, for`,
    finding.production ? "production." : "development only.",
    finding.bundled && "It is bundled inside another package.",
    finding.imported === true && "The project's code imports it.",
    finding.imported === false && "The project's own code does not import it.",
  ];
  return [
    el("ol", { class: "chain" }, links.map((link) => el("li", null, link))),
    quiet(present(facts).join(" ")),
    quiet(place),
  ];
}

function aboutAdvisory(finding) {
  return [
    line(finding.summary),
    line(outsideLink(finding.url, finding.advisory), finding.aliases.map((alias) => `, ${alias}`)),
    finding.exploited && el("p", { class: "alarm" }, "CISA lists it as exploited in the wild."),
    finding.epss !== null && quiet(`EPSS: a ${percent(finding.epss)} chance of exploitation in 30 days.`),
  ];
}

function whyOf(finding) {
  if (finding.status === "unconfirmed") return finding.repository.problems.map((text) => line(prose(text)));
  if (finding.status === "no_fix") return line("The advisory names no fixed version.");
  if (finding.status === "open") return line(`Version ${finding.fixedVersion} has a fix. A scan tries no upgrade.`);
  if (!finding.why) return null;
  const [, message, blocker, step, tried] = finding.why;
  const attempts = tried.map(([moves, outcome, failures]) => [
    quiet(`Tried ${moves}`, outcome !== message && [": ", prose(outcome)]),
    list(failures.map(code)),
  ]);
  return [
    line(prose(sentence(message))),
    blocker && blocker !== finding.name && line("Held back by ", code(blocker), "."),
    step && el("p", { class: "strong" }, prose(step)),
    attempts,
  ];
}

function upgradeOf(finding, onBranch) {
  if (!finding.upgrade) return onBranch && line("The upgrade of another package removes it.");
  const [moves, recipe, evidence, commit, unproven, notes] = finding.upgrade;
  const meaning = data.evidence[evidence] ?? "";
  return [
    line(moves, tag(recipe)),
    evidence && line(el("strong", null, `${sentence(evidence)}. `), meaning),
    !evidence && onBranch && line("Nothing records whether the tests use it."),
    unproven && el("p", { class: "caution" }, "Unproven: it crosses a major version, and no test speaks for it."),
    notes.map((note) => quiet(prose(note))),
    commit && quiet(`In the commit \u201c${commit}\u201d`),
  ];
}

function pullLink({ pull }) {
  return pull && [outsideLink(pull.url, `Pull request #${pull.number}`), pull.note && `, ${pull.note}`];
}

function branchOf(repository) {
  const { branch, pull } = repository;
  return [
    pull && line(pullLink(repository)),
    branch && line(code(branch.name), `, built on ${branch.builtOn}`),
    branch?.place && quiet(sentence(branch.place)),
  ];
}

function verdictOf({ gate }) {
  if (!gate) return null;
  if (gate.verdict !== "pass") return line(`The gate's verdict: ${gate.verdict}.`);
  const reason = gate.reason && `, as ${gate.reason}`;
  return line("The gate passed with ", el("strong", null, `${gate.confidence} confidence`), reason, ".");
}

function repositorySubject(repository) {
  const signals = (repository.gate?.signals ?? []).map(([kind, status, summary]) => [
    mark(status, kind),
    el("span", { class: "quiet" }, `${sentence(status.replace("_", " "))}: ${clip(summary, 200)}`),
  ]);
  const problems = list(repository.problems.map(prose));
  return subject(
    [el("h2", null, outsideLink(repository.url, repository.id)), stateOf(repository)],
    part("Owner", repository.owner && line(repository.owner)),
    problems && el("div", { class: "problems" }, el("h3", null, "Problems"), problems),
    part(repository.branch ? "Branch" : "No branch", branchOf(repository), verdictOf(repository)),
    part("Lockfiles", repository.lockfiles && line(repository.lockfiles)),
    part("Notes", list(repository.notes.map(prose))),
    signals.length > 0 && el("div", { class: "checks" }, el("h3", null, "The gate's checks"), list(signals)),
  );
}

function advisorySubject(finding) {
  const heading = [el("h2", null, finding.advisory), severityMark(finding.severity)];
  return subject(heading, el("div", null, aboutAdvisory(finding)));
}

function subject(heading, ...parts) {
  return el(
    "div",
    { class: "subject" },
    el("div", { class: "heading" }, heading),
    el("div", { class: "parts" }, parts),
  );
}

function stateOf(repository) {
  return [mark(repository.state, data.states[repository.state]), repository.caveat && quiet(repository.caveat)];
}

