// @ts-check
// What both lists share: the view, which lives in the address, and small builders.
// Text from the result reaches the page only as text nodes, so it is never parsed as HTML.
"use strict";

/** @typedef {{title: string, notes?: string[], commands?: string, yaml?: string, yamlLabel?: string, values?: string}} Fix */
/** @typedef {{columns: string[], rows: number[][]}} Table */
/** @typedef {Record<string, string>} Row */
/**
 * @typedef {object} Data
 * @property {string[]} texts
 * @property {Table} entries
 * @property {number[][]} findings
 * @property {Record<number, {first?: Fix[], others?: Fix[]}>} fixes
 * @property {Table} volumes
 * @property {Record<number, [string, string]>} scripts
 * @property {Record<string, number>} aliases
 * @property {Record<string, string>} gaps
 */

const PAGE_SIZE = 25;

/** @param {string} id */
const byId = (id) => /** @type {HTMLButtonElement} */ (document.getElementById(id));
/** @param {string} name */
const field = (name) => /** @type {HTMLSelectElement} */ (document.querySelector(`form [name="${name}"]`));

/** @type {Data} */
const data = JSON.parse(byId("data").textContent ?? "");

/**
 * @param {Table} table
 * @returns {Row[]}
 */
const rowsOf = (table) => table.rows.map((row) => Object.fromEntries(table.columns.map((column, c) => [column, data.texts[row[c]]])));

/** Everything that the reader has chosen. The controls only show it. */
let view = new URLSearchParams();

/** @param {string} name */
const chosen = (name) => view.get(name) ?? "";

/**
 * Changes the view and the address. An empty value is taken out.
 * @param {Record<string, string>} changes
 * @param {boolean} [step] makes it a step that Back undoes
 */
function choose(changes, step) {
  for (const [name, value] of Object.entries(changes)) {
    if (value) view.set(name, value);
    else view.delete(name);
  }
  history[step ? "pushState" : "replaceState"](null, "", `#${view}`);
}

/**
 * The changes that take some names out of the view.
 * @param {string[]} names
 */
const without = (names) => Object.fromEntries(names.map((name) => [name, ""]));

/** @param {Row} row */
const inPlace = (row) => ["cluster", "namespace"].every((name) => !chosen(name) || row[name] === chosen(name));

/**
 * @param {Row} row
 * @param {string} tag
 */
const tagged = (row, tag) => ` ${row.tags} `.includes(` ${tag} `);

/**
 * Lets a narrow line end between the parts of a name, and so not inside one.
 * @param {string} text
 */
const breakable = (text) => text.split(/(?<=[/@_=.])(?=[a-z])/i).flatMap((part, i) => (i ? [document.createElement("wbr"), part] : [part]));

/**
 * @param {string} tag
 * @param {string} className
 * @param {...(Node | string)} children Strings become text nodes.
 */
function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.flatMap((child) => (typeof child === "string" && tag !== "pre" ? breakable(child) : [child])));
  return node;
}

/** @param {string[]} items */
const list = (items) => element("ul", "", ...items.map((item) => element("li", "", item)));

/** @param {...string} parts */
const joined = (...parts) => parts.filter(Boolean).join(" · ");

/**
 * @param {number} n
 * @param {string} noun
 */
const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

/**
 * A block of text with a button that copies it.
 * @param {string} what such as "commands"
 * @param {string} purpose tells its button from the others
 * @param {string} text
 */
function snippet(what, purpose, text) {
  const button = element("button", "copy", `Copy ${what}`);
  button.setAttribute("aria-label", `Copy ${what}: ${purpose}`);
  return element("div", "snippet", button, element("pre", "", text));
}

/** @param {HTMLElement} button */
async function copy(button) {
  const pre = /** @type {HTMLElement} */ (button.nextElementSibling);
  let outcome = "Copied";
  try {
    await navigator.clipboard.writeText(pre.textContent ?? "");
  } catch {
    // A page served over plain HTTP has no clipboard.
    getSelection()?.selectAllChildren(pre);
    outcome = "Selected: copy it with the keyboard";
  }
  button.dataset.label ??= button.textContent ?? "";
  button.textContent = byId("announce").textContent = outcome;
  setTimeout(() => {
    button.textContent = button.dataset.label ?? "";
    byId("announce").textContent = "";
  }, 3000);
}

/**
 * Scrolls to an element and takes the keyboard there.
 * @param {HTMLElement} target
 */
function reveal(target) {
  if (!target.matches("summary")) target.tabIndex = -1;
  target.scrollIntoView();
  target.focus({ preventScroll: true });
}

/**
 * Sets a list's pager, and returns the items of the page that the view names.
 * @template T
 * @param {string} name of the page in the view, and of the pager
 * @param {T[]} items
 */
function paged(name, items) {
  const last = Math.max(1, Math.ceil(items.length / PAGE_SIZE));
  const page = Math.min(Math.max(1, Number.parseInt(chosen(name), 10) || 1), last);
  const [previous, position, next] = /** @type {HTMLButtonElement[]} */ ([...byId(name).children]);
  byId(name).hidden = last === 1;
  position.textContent = `${page.toLocaleString("en")} of ${last.toLocaleString("en")}`;
  [previous.disabled, previous.value] = [page === 1, String(page - 1)];
  [next.disabled, next.value] = [page === last, String(page + 1)];
  return items.slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE);
}
