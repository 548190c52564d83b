// @ts-check
// The list of workloads: each once, with its findings and its fix.

/** @typedef {{id: string, subject: string, check: string, summary: string, evidence: string[], leads: boolean}} Finding */
/** @typedef {{row: Row, findings: Finding[], fixes?: {first?: Fix[], others?: Fix[]}, words?: string}} Entry */

const SEVERITIES = ["critical", "high", "medium", "low", "info"];
const FILTERS = ["search", "show", "severity", "check", "cluster", "namespace", "only"];

/** @type {Entry[]} */
const entries = rowsOf(data.entries).map((row, i) => ({ row, findings: [], fixes: data.fixes[i] }));
/** @type {Map<string, Entry>} */
const entryOf = new Map();
for (const [entry, leads, ...texts] of data.findings) {
  const [id, subject, check, summary, ...evidence] = texts.map((text) => data.texts[text]);
  entries[entry].findings.push({ id, subject, check, summary, evidence, leads: leads === 1 });
  entryOf.set(id, entries[entry]);
}
const causes = document.getElementById("causes");

/** The entries that are unfolded. The address holds the id of any one finding of each. */
const unfolded = () => new Set(chosen("open").split(" ").flatMap((id) => entryOf.get(id) ?? []));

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
function body({ row, findings, fixes }) {
  const link = element("a", "link", `Link to ${row.title}`);
  link.setAttribute("href", `#open=${encodeURIComponent(findings[0].id)}`);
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
    choose({ open: [...all].map((each) => each.findings[0].id).join(" ") });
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
  let causesDue = !filtered && !chosen("sort") && shown[0] === matches[0];
  shown.forEach((entry, i) => {
    const { section } = entry.row;
    if (causes && causesDue && section !== "Broken now") {
      nodes.push(causes);
      causesDue = false;
    }
    if (!chosen("sort") && section !== shown[i - 1]?.row.section) {
      nodes.push(element("h3", "", `${section}: ${countEntries(matches.filter((other) => other.row.section === section))}`));
    }
    nodes.push(entryRow(entry, open.has(entry)));
  });
  if (causes && causesDue) nodes.push(causes);
  byId("rows").replaceChildren(...nodes);

  const labels = /** @type {HTMLElement[]} */ ([...(causes?.querySelectorAll("[data-tag]") ?? []), ...document.querySelectorAll(".heat [data-tag]")]);
  const only = labels.find((link) => link.dataset.tag === chosen("only"))?.dataset.says ?? chosen("only");
  // The verdict leaves out what is only for information, so the whole list counts that apart.
  const counted = filtered ? matches : matches.filter((entry) => entry.row.section !== "For information");
  const apart = matches.length > counted.length ? `${matches.length - counted.length} for information` : "";
  const found = counted.length ? `${filtered ? "Matching" : "Open"}: ${countEntries(counted)}` : `Nothing ${filtered ? "matches" : "is open"}`;
  byId("status").textContent = joined(found, apart, only, chosen("open") && !open.size ? "The linked finding is not in this report" : "");
  byId("clear").hidden = !filtered;
}

/** Turns a link to one finding into the view that has it on show. */
function findLinked() {
  const [entry] = unfolded();
  if (!entry || [...view.keys()].length > 1) return;
  if (!entry.row.change) choose({ show: entry.row.section });
  const page = Math.floor(matching().indexOf(entry) / PAGE_SIZE) + 1;
  if (page > 1) choose({ page: String(page) });
}
