// @ts-check
// The list of the volumes behind a number, such as those that are blocked on a series.

const volumes = rowsOf(data.volumes);

/** @param {Row} row */
function volumeRow(row) {
  const node = element("li", "volume", element("b", "", row.name), element("span", "muted", joined(row.cluster, row.workload, row.disk)));
  if (row.move) node.append(element("span", "cause", row.move));
  if (row.runbook) node.append(snippet("runbook command", `${row.name}, ${row.cluster}`, row.runbook));
  return node;
}

function renderVolumes() {
  if (!byId("volumes")) return;
  const tag = chosen("volumes");
  const matches = tag ? volumes.filter((row) => tagged(row, tag) && inPlace(row)) : [];
  byId("volume-rows").replaceChildren(...paged("volume-page", matches).map(volumeRow));
  byId("volume-status").textContent = tag && joined(count(matches.length, "volume"), chosen("cluster"), chosen("namespace"));
}
