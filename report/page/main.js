// @ts-check
// Keeps the address, the controls and the lists in step.

const controls = /** @type {HTMLSelectElement[]} */ ([...document.querySelectorAll("form [name]")]);

/**
 * @param {string} name
 * @param {string[]} values
 */
function offer(name, values) {
  const options = document.createDocumentFragment();
  for (const value of new Set(values)) {
    if (value) options.append(new Option(name === "show" ? value[0].toUpperCase() + value.slice(1) : value, value));
  }
  field(name).append(options);
}

function render() {
  for (const control of controls) {
    const value = chosen(control.name);
    // A link may name what this report lacks. The control must still say why the list is empty.
    if (control.options && ![...control.options].some((option) => option.value === value)) control.append(new Option(value, value));
    if (control.value !== value) control.value = value;
  }
  renderFindings();
  renderVolumes();
}

/** Shows the view that the address holds, and goes to what it is about. */
function follow() {
  view = new URLSearchParams(location.hash.slice(1));
  findLinked();
  render();
  const about = [
    document.querySelector("#rows > .entry[open] > summary"),
    chosen("open") && byId("findings"),
    document.querySelector("#causes > [open]:not([hidden]) > summary"),
    chosen("volumes") && byId("volumes"),
    [...FILTERS, "page", "cause"].some(chosen) && byId("findings"),
  ].find(Boolean);
  if (about) reveal(/** @type {HTMLElement} */ (about));
}

/**
 * Follows a link within the page. The chosen cluster stays, unless the link names a cluster or a finding.
 * @param {string} address
 */
function visit(address) {
  const next = new URLSearchParams(address.slice(1));
  if (chosen("cluster") && !next.has("cluster") && !next.has("open")) next.set("cluster", chosen("cluster"));
  history.pushState(null, "", `#${next}`);
  follow();
}

// The names that the template wrote break as those of the lists do.
for (const node of document.querySelectorAll("body :is(p, b, span, a, li, dd, th, td)")) {
  for (const child of [...node.childNodes]) if (child instanceof Text) child.replaceWith(...breakable(child.data));
}

/** @type {Row[]} */
const everyRow = [...entries.map((entry) => entry.row), ...volumes, ...[...gapOf.keys()].map((cluster) => ({ cluster }))];
offer("show", [...entries.map((entry) => entry.row.section), ...entries.map((entry) => entry.row.change)]);
offer("severity", SEVERITIES);
offer("check", [...new Set(entries.flatMap((entry) => entry.findings.map((finding) => finding.check)))].sort());
for (const name of ["cluster", "namespace"]) offer(name, [...new Set(everyRow.map((row) => row[name]))].sort());

for (const form of document.forms) form.addEventListener("submit", (event) => event.preventDefault());
for (const control of controls) {
  control.addEventListener("input", () => {
    // One search is one step, however many keys it takes.
    const step = control.name !== "search" || !chosen("search");
    const left = ["page", "volume-page", "open", ...(control.name === "volumes" ? ["cause"] : [])];
    choose({ ...without(left), [control.name]: control.value }, step);
    render();
  });
}
document.addEventListener("click", (event) => {
  const target = /** @type {HTMLButtonElement | null} */ (/** @type {Element} */ (event.target).closest("a[href], button"));
  const pager = target?.closest(".pager");
  const address = target?.getAttribute("href");
  if (!target || (address && (event.ctrlKey || event.metaKey || event.shiftKey))) return;
  if (address) {
    event.preventDefault();
    if (!address.includes("=")) return reveal(byId(address.slice(1))); // A section: the view stays.
    visit(address);
  } else if (pager) {
    choose({ [pager.id]: target.value === "1" ? "" : target.value, open: "", cause: "" });
    render();
    reveal(byId(pager.id === "page" ? "status" : "volume-status"));
  } else if (target.id === "clear") {
    choose(without([...FILTERS, "page", "volume-page", "open"]), true);
    render();
    field("search").focus(); // The button is gone.
  } else if (target.id === "save") {
    saveVolumes();
  } else if (target.matches(".copy")) {
    copy(target);
  }
});
addEventListener("hashchange", follow);
follow();
