// Sorts, filters and shortens tables.
/* global all, make, matcher, view */
/* exported setUpTable */

const SHORT_TABLE_ROWS = 12;

/**
 * A cell's number, or its text. Unknown values are NaN.
 * @param {HTMLTableRowElement} row
 * @param {number} column
 */
function sortKey(row, column) {
  const cell = row.cells[column];
  return cell.align === "right" ? parseFloat(cell.dataset.sort ?? "") : (cell.textContent ?? "").trim();
}

/**
 * @param {HTMLTableRowElement[]} rows
 * @param {number} column
 * @param {boolean} descending
 */
function sortedRows(rows, column, descending) {
  const collator = new Intl.Collator("en", { numeric: true });
  const keyed = rows.map((row) => ({ row, key: sortKey(row, column) }));
  keyed.sort(({ key: a }, { key: b }) => {
    const unknownLast = Number(Number.isNaN(a)) - Number(Number.isNaN(b));
    const order = typeof a === "number" ? a - Number(b) : collator.compare(a, String(b));
    return unknownLast || (descending ? -order : order) || 0;
  });
  return keyed.map(({ row }) => row);
}

/**
 * The view holds the sort as the column's number, then `d` for descending or `a` for ascending.
 * @param {HTMLElement} element
 */
function setUpTable(element) {
  const table = /** @type {HTMLTableElement} */ (element);
  const [sortSetting, allSetting, filterSetting] = [`sort-${table.id}`, `all-${table.id}`, table.dataset.filter ?? ""];
  const headings = /** @type {HTMLTableCellElement[]} */ (all("th", table));
  const rows = [...table.tBodies[0].rows];
  const sort = () => view.get(sortSetting) || (table.dataset.sorted ?? "");

  headings.forEach((heading, column) => {
    const [first, second] = heading.align === "right" ? ["d", "a"] : ["a", "d"];
    const onclick = () => view.set({ [sortSetting]: column + (sort() === column + first ? second : first) }, table);
    heading.replaceChildren(make("button", { className: "plain", onclick }, ...heading.childNodes));
  });
  const more = make("button", { className: "more" });
  more.onclick = () => view.set({ [allSetting]: view.get(allSetting) ? "" : "1" }, table);
  const nothing = make("p", { className: "hint" }, "No row matches.");
  table.parentElement?.after(more, nothing);

  view.watch([sortSetting, allSetting, filterSetting], () => {
    const [column, descending] = [parseInt(sort()), sort().endsWith("d")];
    headings.forEach(
      (heading, at) => (heading.ariaSort = at !== column ? null : descending ? "descending" : "ascending"),
    );
    const sorted = headings[column] ? sortedRows(rows, column, descending) : rows;
    const matches = view.get(filterSetting).trim() ? matcher(view.get(filterSetting)) : null;
    const wanted = matches
      ? sorted.filter((row) => all("td:not([align])", row).some((cell) => matches(cell.textContent ?? "")))
      : sorted;
    const isLong = wanted.length > SHORT_TABLE_ROWS + 3;
    const shown = new Set(isLong && !view.get(allSetting) ? wanted.slice(0, SHORT_TABLE_ROWS) : wanted);
    for (const row of rows) row.hidden = !row.classList.toggle("shown", shown.has(row));
    table.tBodies[0].replaceChildren(...sorted);
    more.hidden = !isLong;
    more.textContent = view.get(allSetting) ? "Show fewer" : `Show all ${wanted.length.toLocaleString("en-US")}`;
    nothing.hidden = wanted.length > 0;
  });
}
