"use strict";
// The table of samples. Whatever comes from the data goes in as text, never as markup.
const { columns, rows, details } = JSON.parse(document.getElementById("listing").textContent);
const [head, body] = document.querySelector("#samples > table").children;
const search = document.getElementById("search");
const MAX_FOUND = 1000;
const ID_LETTERS = 36;
const opened = new Set([0]);
const collator = new Intl.Collator("en", { numeric: true });
const words = rows.map(row => row.join("\n").toLowerCase());
let sorted = { column: -1, sign: 1 };

function add(parent, tag, text = "", className = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text, className }));
}

function show(value) {
  if (typeof value === "string" || Number.isInteger(value)) return String(value);
  return Math.abs(value) >= 1
    ? value.toLocaleString("en", { maximumFractionDigits: 2 })
    : String(Number(value.toPrecision(3)));
}

function shorten(id) {
  const letters = [...String(id)];
  if (letters.length <= ID_LETTERS) return String(id);
  return `${letters.slice(0, ID_LETTERS / 2).join("")}…${letters.slice(-ID_LETTERS / 2).join("")}`;
}

function alignment(table, column) {
  return table.some(row => typeof row[column] === "string" && row[column]) ? "name" : "";
}

function addId(line, id, onClick) {
  const button = add(add(line, "td", "", "name key"), "button", shorten(id));
  Object.assign(button, { title: id, onclick: onClick });
}

function addBar(line, value, values) {
  const low = Math.min(0, ...values);
  const span = Math.max(0, ...values) - low || 1;
  const bar = add(add(add(line, "td"), "span", "", "bar"), "i", "", value < 0 ? "against" : "");
  bar.style.marginLeft = `${(100 * (Math.min(value, 0) - low)) / span}%`;
  bar.style.width = `${(100 * Math.abs(value)) / span}%`;
}

function addTable(parent, [title, names, entries]) {
  add(parent, "h4", title);
  const table = add(parent, "table");
  const heading = add(table, "tr");
  names.forEach((name, column) => add(heading, "th", name, alignment(entries, column)));
  const last = entries.map(entry => Number(entry.at(-1)));
  entries.forEach((entry, place) => {
    const line = add(table, "tr");
    entry.forEach((value, column) => {
      if (names[column] === "id") addId(line, value, () => find(value));
      else add(line, "td", show(value).replaceAll("+", "+\u200b"), alignment(entries, column));
    });
    addBar(line, last[place], last);
  });
}

function detailOf(index) {
  const line = Object.assign(document.createElement("tr"), { className: "detail" });
  const box = Object.assign(add(line, "td"), { colSpan: columns.length });
  const detail = details[index] ?? { summary: "Its reasons are left out, to keep this file small.", tables: [] };
  add(box, "p", `Sample ${rows[index][0]}. ${detail.summary}`, "faint");
  const tables = add(box, "div", "", "row");
  detail.tables.forEach(table => addTable(add(tables, "div"), table));
  return line;
}

function toggle(line, index) {
  const open = line.classList.toggle("open");
  line.querySelector("button").setAttribute("aria-expanded", open);
  if (open) line.after(detailOf(index));
  else line.nextSibling.remove();
  opened[open ? "add" : "delete"](index);
}

function compare(first, second) {
  const [a, b] = [rows[first][sorted.column], rows[second][sorted.column]];
  if (a === "" || b === "") return (a === "") - (b === "");
  return sorted.sign * (typeof a === "number" && typeof b === "number" ? a - b : collator.compare(a, b));
}

function draw() {
  const query = search.value.trim().toLowerCase();
  const exact = index => String(rows[index][0]).toLowerCase() === query;
  const found = query ? [...rows.keys()].filter(index => words[index].includes(query)) : [...details.keys()];
  found.sort(sorted.column < 0 ? (a, b) => exact(b) - exact(a) : compare);
  const cut = found.length > MAX_FOUND ? `, of which the first ${MAX_FOUND.toLocaleString("en")} are shown` : "";
  const count = `Samples that match “${search.value.trim()}”: ${found.length.toLocaleString("en")}${cut}.`;
  document.getElementById("found").textContent = query ? count : "";
  body.replaceChildren();
  for (const index of found.slice(0, MAX_FOUND)) {
    const line = add(body, "tr", "", "sample");
    addId(line, rows[index][0], null);
    rows[index].slice(1).forEach((value, column) => add(line, "td", show(value), alignments[column + 1]));
    line.onclick = () => toggle(line, index);
    if (opened.has(index) || (query && exact(index))) toggle(line, index);
  }
}

function find(id) {
  search.value = id;
  sortBy(-1);
  document.getElementById("samples").scrollTop = 0;
}

function sortBy(column) {
  sorted = { column, sign: column === sorted.column ? -sorted.sign : 1 };
  headings.forEach(heading => heading.removeAttribute("aria-sort"));
  headings[column]?.setAttribute("aria-sort", sorted.sign > 0 ? "ascending" : "descending");
  draw();
}

const alignments = columns.map((_, column) => (column ? alignment(rows, column) : "name"));
const firstLine = add(head, "tr");
const headings = columns.map((name, column) => {
  const heading = add(firstLine, "th", "", alignments[column]);
  // Not a button: print leaves those blank where it repeats the heading.
  const control = Object.assign(add(heading, "span", name, "sort"), { role: "button", tabIndex: 0 });
  control.onclick = () => sortBy(column);
  control.onkeydown = event => event.key !== "Enter" || sortBy(column);
  return heading;
});
search.oninput = draw;
draw();
