// @ts-check
// The causes, each with one script for all its workloads.

const causes = document.getElementById("causes");
const causeNodes = /** @type {HTMLDetailsElement[]} */ ([...document.querySelectorAll("[data-cause]")]);

/** @param {HTMLElement} node */
const causeTag = (node) => node.dataset.cause ?? "";
const openCauses = () => new Set(chosen("cause").split(" ").filter(Boolean));

/**
 * Its workloads in the chosen cluster and namespace.
 * @param {HTMLElement} node
 */
const exposedBy = (node) => entries.filter(({ row }) => inPlace(row) && tagged(row, causeTag(node)));

/**
 * What is left to a person comes first, where it is read.
 * @param {Entry[]} workloads
 */
function scriptFor(workloads) {
  const parts = workloads.flatMap(({ script }) => (script ? [script] : []));
  const missing = workloads.length - parts.length;
  const noRoom = missing ? `# Left out for lack of room: ${count(missing, "workload")}. A run for one cluster has them all.\n` : "";
  const byHandFirst = [...parts].sort((a, b) => Number(a[1] !== "") - Number(b[1] !== ""));
  return [noRoom + byHandFirst.map(([todo]) => todo).join(""), ...parts.map(([, commands]) => commands)].filter(Boolean).join("\n");
}

/** @param {HTMLDetailsElement} node */
function offerScript(node) {
  const workloads = exposedBy(node);
  const pinned = workloads.filter(({ script }) => script?.[1]);
  const undone = pinned.filter(({ script }) => script?.[0]).length;
  const left = workloads.length - pinned.length;
  const says = [
    `It pins ${count(pinned.length, "workload")}, which restarts their pods.`,
    undone ? `${count(undone, "pin")} must also be made in Git.` : "",
    left ? `It leaves ${count(left, "workload")} to be fixed by hand.` : "",
    undone + left ? "Its first lines name them." : "",
  ];
  node.querySelector(".script")?.replaceChildren(
    element("h4", "", "Fix each workload, with one script"),
    element("p", "", says.filter(Boolean).join(" ")),
    snippet(`the fixes of ${count(workloads.length, "workload")}`, causeTag(node), scriptFor(workloads)),
  );
}

/** Returns the causes, if any is in the chosen cluster and namespace. */
function renderCauses() {
  const open = openCauses();
  for (const node of causeNodes) {
    node.hidden = ["cluster", "namespace"].some(chosen) && exposedBy(node).length === 0;
    node.open = open.has(causeTag(node));
    if (node.open) offerScript(node);
  }
  return causeNodes.some((node) => !node.hidden) ? causes : null;
}

for (const node of causeNodes) {
  node.addEventListener("toggle", () => {
    const open = openCauses();
    if (open.has(causeTag(node)) === node.open) return;
    if (node.open) offerScript(node);
    open[node.open ? "add" : "delete"](causeTag(node));
    choose({ cause: [...open].join(" ") });
  });
}
