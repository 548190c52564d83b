// @ts-check
// The list of the volumes behind a number, such as those that are blocked on a series.

const volumes = rowsOf(data.volumes);

/** @param {Row} row */
function volumeRow(row) {
  const disk = `${row.type || "type not known"}, ${Number(row.gib).toLocaleString("en")} GiB`;
  const node = element("li", "volume", element("b", "", row.name), element("span", "muted", joined(row.cluster, row.workload, disk)));
  if (row.reason && (row.verdict === "unknown" || chosen("volumes").includes("unknown"))) node.append(element("span", "cause", `Not judged: ${row.reason} ${row.remedy}`));
  if (row.move) node.append(element("span", "cause", row.move));
  if (row.runbook) node.append(snippet("runbook command", `${row.name}, ${row.cluster}`, row.runbook));
  return node;
}

const listedVolumes = () => (chosen("volumes") ? volumes.filter((row) => tagged(row, chosen("volumes")) && inPlace(row)) : []);

/**
 * Keeps a spreadsheet from taking text for a formula, also where it splits cells at semicolons.
 * @param {string} text
 */
const csvCell = (text) => `"${text.replace(/(^|;)(?=[ "]*[-=+@])/g, "$1'").replaceAll('"', '""')}"`;

function saveVolumes() {
  const columns = data.volumes.columns.filter((column) => column !== "tags");
  const lines = [columns, ...listedVolumes().map((row) => columns.map((column) => row[column]))].map((cells) => `${cells.map(csvCell)}\r\n`);
  const link = document.createElement("a");
  // Without the byte order mark, Excel does not read UTF-8.
  link.href = URL.createObjectURL(new Blob(["\ufeff", ...lines], { type: "text/csv" }));
  link.download = `volumes-${chosen("volumes")}.csv`;
  link.click();
}

function renderVolumes() {
  if (!byId("volumes")) return;
  const tag = chosen("volumes");
  const matches = listedVolumes();
  byId("save").hidden = matches.length === 0;
  byId("volume-rows").replaceChildren(...paged("volume-page", matches).map(volumeRow));
  byId("volume-status").textContent = tag && joined(count(matches.length, "volume"), chosen("cluster"), chosen("namespace"));
}
