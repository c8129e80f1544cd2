// Sorts, filters and shortens tables. Only the rows that show are in the page.
/* global all, make, matcher, view */
/* exported numberCell, setUpTable */

const SHORT_TABLE_ROWS = 12;
/** More would freeze the page. Sorting and filtering reach the rest. */
const LONG_TABLE_ROWS = 4000;

/**
 * @typedef {object} TableRow
 * @property {(string | number)[]} keys Each cell's text, or its number. An unknown number is NaN.
 * @property {() => HTMLElement | HTMLElement[]} element
 * @property {boolean} [isPinned] It shows in a shortened table too.
 */

/**
 * @param {string} text
 * @param {number} [share] For a bar.
 */
function numberCell(text, share) {
  const className = (share ?? 0) < 0 ? "fell" : "";
  const bar = Number.isFinite(share) ? [" ", make("meter", { value: Math.abs(share ?? 0), className })] : [];
  return make("td", { align: "right" }, text, ...bar);
}

/**
 * @param {HTMLTableRowElement} row
 * @returns {TableRow}
 */
function writtenRow(row) {
  const key = (/** @type {HTMLTableCellElement} */ cell) =>
    cell.align === "right" ? parseFloat(cell.dataset.sort ?? "") : (cell.textContent ?? "").trim();
  return { keys: [...row.cells].map(key), element: () => row };
}

/**
 * @param {TableRow[]} rows
 * @param {number} column
 * @param {boolean} descending
 */
function sortedRows(rows, column, descending) {
  const collator = new Intl.Collator("en", { numeric: true });
  return rows.toSorted(({ keys: { [column]: a } }, { keys: { [column]: b } }) => {
    const unknownLast = Number(Number.isNaN(a)) - Number(Number.isNaN(b));
    const order = typeof a === "number" ? a - Number(b) : collator.compare(a, String(b));
    return unknownLast || (descending ? -order : order) || 0;
  });
}

/**
 * The view holds the sort as the column's number, then `d` for descending or `a` for ascending.
 * Returns a function that gives the table other rows.
 * @param {HTMLElement} element
 */
function setUpTable(element) {
  const table = /** @type {HTMLTableElement} */ (element);
  const [sortSetting, allSetting, filterSetting] = [`sort-${table.id}`, `all-${table.id}`, table.dataset.filter ?? ""];
  const headings = /** @type {HTMLTableCellElement[]} */ (all("th", table));
  const sort = () => view.get(sortSetting) || (table.dataset.sorted ?? "");
  let rows = [...table.tBodies[0].rows].map(writtenRow);

  headings.forEach((heading, column) => {
    const [first, second] = heading.align === "right" ? ["d", "a"] : ["a", "d"];
    const onclick = () => view.set({ [sortSetting]: column + (sort() === column + first ? second : first) }, table);
    heading.replaceChildren(make("button", { className: "plain", onclick }, ...heading.childNodes));
  });
  const more = make("button", { className: "more" });
  more.onclick = () => {
    view.set({ [allSetting]: view.get(allSetting) ? "" : "1" }, table);
    if (!view.get(allSetting)) more.scrollIntoView({ block: "nearest" });
  };
  const nothing = make("p", { className: "hint" }, "No row matches.");
  table.parentElement?.after(more, nothing);

  const draw = () => {
    const [column, descending] = [parseInt(sort()), sort().endsWith("d")];
    headings.forEach(
      (heading, at) => (heading.ariaSort = at !== column ? null : descending ? "descending" : "ascending"),
    );
    const matches = view.get(filterSetting).trim() ? matcher(view.get(filterSetting)) : null;
    const kept = rows.filter(({ keys }) => !matches || keys.some((key) => typeof key === "string" && matches(key)));
    const wanted = headings[column] ? sortedRows(kept, column, descending) : kept;
    const isLong = wanted.length > SHORT_TABLE_ROWS + 3;
    const most = isLong && !view.get(allSetting) ? SHORT_TABLE_ROWS : LONG_TABLE_ROWS;
    const shown = wanted.filter((row, at) => at < most || row.isPinned);
    table.tBodies[0].replaceChildren();
    for (const row of shown) table.tBodies[0].append(...[row.element()].flat());
    more.hidden = !isLong;
    const part = wanted.length > LONG_TABLE_ROWS ? `${LONG_TABLE_ROWS.toLocaleString("en-US")} of` : "all";
    more.textContent = view.get(allSetting) ? "Show fewer" : `Show ${part} ${wanted.length.toLocaleString("en-US")}`;
    nothing.hidden = wanted.length > 0;
  };
  view.watch([sortSetting, allSetting, filterSetting], draw);
  return (/** @type {TableRow[]} */ others) => {
    rows = others;
    draw();
  };
}
