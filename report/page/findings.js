// @ts-check
// The list of workloads: each once, with its findings and its fix.

/** @typedef {{id: string, subject: string, check: string, summary: string, evidence: string[], leads: boolean}} Finding */
/** @typedef {{row: Row, findings: Finding[], fixes?: {first?: Fix[], others?: Fix[]}, script?: [string, string], words?: string}} Entry */

const SEVERITIES = ["critical", "high", "medium", "low", "info"];
const FILTERS = ["search", "show", "severity", "check", "cluster", "namespace", "only"];

/** @type {Entry[]} */
const entries = rowsOf(data.entries).map((row, i) => ({ row, findings: [], fixes: data.fixes[i], script: data.scripts[i] }));
/** Entries by the id of a finding, by an id of another night, and by their key. Of those with one key, the open one wins. */
const entryOf = new Map([
  ...entries.map((entry) => /** @type {const} */ ([entry.row.key, entry])).reverse(),
  ...Object.entries(data.aliases).map(([id, i]) => /** @type {const} */ ([id, entries[i]])),
]);
for (const [entry, leads, ...texts] of data.findings) {
  const [id, subject, check, summary, ...evidence] = texts.map((text) => data.texts[text]);
  entries[entry].findings.push({ id, subject, check, summary, evidence, leads: leads === 1 });
  entryOf.set(id, entries[entry]);
}
const gapOf = new Map(Object.entries(data.gaps));

/**
 * Names an entry in an address: by a finding and, for the nights after that has ended, by its workload.
 * @param {Entry} entry
 */
const linkTo = (entry) => `${entry.findings[0].id}.${entry.row.key}`;

/** The entries that are unfolded. */
const unfolded = () => new Set(chosen("open").split(" ").flatMap((link) => link.split(".").flatMap((name) => entryOf.get(name) ?? []).slice(0, 1)));

/** @param {Entry} entry */
function wordsOf(entry) {
  const { title, cluster, owner } = entry.row;
  const findings = entry.findings.flatMap((f) => [f.id, f.subject, f.check, f.summary, ...f.evidence]);
  return (entry.words ??= [title, cluster, owner, ...findings].join(" ").toLowerCase());
}

/**
 * @param {string} order
 * @returns {(a: Entry, b: Entry) => number}
 */
function comparison(order) {
  if (order === "severity") return (a, b) => SEVERITIES.indexOf(a.row.severity) - SEVERITIES.indexOf(b.row.severity);
  if (order === "newest") return (a, b) => comparison("since")(b, a);
  return (a, b) => Number(a.row[order] > b.row[order]) - Number(a.row[order] < b.row[order]);
}

function matching() {
  const [search, show, severity, check, only, order] = ["search", "show", "severity", "check", "only", "sort"].map(chosen);
  const words = search.toLowerCase().split(/\s+/).filter(Boolean);
  const matches = entries.filter((entry) => {
    const { row } = entry;
    return (
      (show ? row.section === show || row.change === show : row.change !== "") &&
      inPlace(row) &&
      (!severity || row.severity === severity) &&
      (!check || entry.findings.some((finding) => finding.check === check)) &&
      (!only || tagged(row, only)) &&
      words.every((word) => wordsOf(entry).includes(word))
    );
  });
  return order ? matches.sort(comparison(order)) : matches;
}

/**
 * @param {string} label
 * @param {Fix} fix
 * @param {Row} row
 */
function fixOf(label, fix, row) {
  const purpose = `${fix.title} (${row.title}, ${row.cluster})`;
  const node = element("div", "", element("h4", "", `${label}: ${fix.title}`));
  if (fix.notes) node.append(list(fix.notes));
  /** @type {(label: string, text?: string) => void} */
  const addYAML = (label, text) => {
    if (!text) return;
    const block = snippet(label, purpose, text);
    block.classList.add("yaml");
    node.append(block);
  };
  addYAML("values for Helm", fix.values);
  if (fix.commands) node.append(snippet("commands", purpose, fix.commands));
  addYAML(fix.yamlLabel ?? "", fix.yaml);
  return node;
}

/**
 * A part that is built when it is first unfolded.
 * @param {string} title
 * @param {() => Node[]} build
 */
function folded(title, build) {
  const node = element("details", "more", element("summary", "", title));
  node.addEventListener("toggle", () => node.append(...build()), { once: true });
  return node;
}

/** @param {Entry} entry */
function body(entry) {
  const { row, findings, fixes } = entry;
  const link = element("a", "link", `Link to ${row.title}`);
  link.setAttribute("href", `#open=${encodeURIComponent(linkTo(entry))}`);
  const facts = element("dl", "");
  for (const [label, value] of [["Volumes", row.volumes], ["Managed by", row.owner], ["Check", row.checks]]) {
    if (value) facts.append(element("dt", "", label), element("dd", "", value));
  }
  const node = element("div", "", facts);
  findings.filter((finding) => finding.leads).forEach((finding) => {
    if (row.cause !== finding.summary) node.append(element("p", "", `${row.change ? "" : "Last reported: "}${finding.summary}`));
    if (finding.evidence.length) node.append(list(finding.evidence));
  });
  if (row.command) node.append(element("h4", "", "This page has no room for its fix. To print it:"), snippet("command", row.title, row.command));
  node.append(...(fixes?.first ?? []).map((fix) => fixOf("Fix", fix, row)));
  const others = fixes?.others;
  if (others) node.append(folded("Other fixes", () => others.map((fix) => fixOf("Or", fix, row))));
  /** @param {Finding} f */
  const each = (f) => element("div", "", element("h4", "", joined(f.subject, f.check, f.id)), list([f.summary, ...f.evidence]));
  node.append(folded(findings.length > 1 ? `Its ${count(findings.length, "finding")}` : "Its finding", () => findings.map(each)), link);
  return node;
}

/**
 * @param {Entry} entry
 * @param {boolean} open
 */
function entryRow(entry, open) {
  const { row } = entry;
  const badge = row.change ? row.severity : row.section.toLowerCase();
  const summary = element("summary", "", element("span", `badge ${badge}`, badge));
  summary.append(
    element("b", "", row.title),
    element("span", "muted", row.cluster),
    element("span", `muted history ${row.change}`, row.history),
    element("span", "cause", row.cause),
  );
  const node = /** @type {HTMLDetailsElement} */ (element("details", "entry", summary));
  node.open = open;
  if (open) node.append(body(entry));
  node.addEventListener("toggle", () => {
    if (node.children.length === 1) node.append(body(entry));
    const all = unfolded();
    if (all.has(entry) === node.open || !node.isConnected) return;
    if (node.open) all.add(entry);
    else all.delete(entry);
    choose({ open: [...all].map(linkTo).join(" ") });
  });
  return node;
}

/**
 * Counts as the verdict does.
 * @param {Entry[]} some
 */
function countEntries(some) {
  const workloads = some.filter((entry) => entry.row.workload).length;
  const others = some.length - workloads;
  if (!others) return count(workloads, "workload");
  return workloads ? `${count(workloads, "workload")} and ${count(others, "resource")}` : count(others, "resource");
}

function renderFindings() {
  const matches = matching();
  const shown = paged("page", matches);
  const open = unfolded();
  const filtered = FILTERS.some(chosen);
  /** @type {Node[]} */
  const nodes = [];
  const causes = renderCauses();
  let causesDue = shown[0] === matches[0] || chosen("cause") !== "";
  shown.forEach((entry, i) => {
    const { section } = entry.row;
    if (causes && causesDue && (section !== "Broken now" || chosen("sort"))) {
      nodes.push(causes);
      causesDue = false;
    }
    if (chosen("sort") && nodes.length === 1 && nodes[0] === causes) nodes.push(element("h3", "", countEntries(matches)));
    if (!chosen("sort") && section !== shown[i - 1]?.row.section) {
      nodes.push(element("h3", "", `${section}: ${countEntries(matches.filter((other) => other.row.section === section))}`));
    }
    nodes.push(entryRow(entry, open.has(entry)));
  });
  if (causes && causesDue) nodes.push(causes);
  byId("rows").replaceChildren(...nodes);

  const labels = /** @type {HTMLElement[]} */ ([...causeNodes.flatMap((node) => [...node.querySelectorAll("[data-tag]")]), ...document.querySelectorAll(".heat [data-tag]")]);
  const only = labels.find((link) => link.dataset.tag === chosen("only"))?.dataset.says ?? chosen("only");
  // The verdict leaves out what is only for information, so the whole list counts that apart.
  const counted = filtered ? matches : matches.filter((entry) => entry.row.section !== "For information");
  const apart = matches.length > counted.length ? `${matches.length - counted.length} for information` : "";
  const gap = gapOf.get(chosen("cluster"));
  const nothing = gap === undefined ? `Nothing ${filtered ? "matches" : "is open"}` : "Nothing is known to match";
  const found = counted.length ? `${filtered ? "Matching" : "Open"}: ${countEntries(counted)}` : nothing;
  byId("status").textContent = joined(found, apart, only, gap === undefined ? "" : "this cluster was not fully checked");
  byId("unread").hidden = gap === undefined;
  byId("unread").firstElementChild?.replaceChildren(...breakable(`Not fully checked: ${(gap ?? "").replace(/\.?$/, ".")}`));
  byId("lost").hidden = !chosen("open") || open.size > 0;
  byId("clear").hidden = !filtered;
}

/** Puts the linked workload on show. The rest of the address may be of another night, and yields where it would hide it. */
function findLinked() {
  const open = [...unfolded()];
  if (!open.length) return;
  if (!matching().some((entry) => open.includes(entry))) {
    choose({ ...without(FILTERS), show: open[0].row.change ? "" : open[0].row.section });
  }
  const page = Math.floor(matching().findIndex((entry) => open.includes(entry)) / PAGE_SIZE) + 1;
  choose({ page: page > 1 ? String(page) : "" });
}
