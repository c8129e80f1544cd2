// Opens a function's callers and callees under its row of the top table.
/* global all, data, formatShare, formatValue, make, view */
/* exported setUpFunctions */

/**
 * @param {string} title
 * @param {Call[]} calls
 * @param {number} omitted
 * @param {(frame: number) => HTMLElement} nameOf
 */
function callList(title, calls, omitted, nameOf) {
  const item = (/** @type {Call} */ [frame, value]) =>
    make("li", {}, make("span", {}, formatValue(value)), make("small", {}, formatShare(value)), nameOf(frame));
  const note = omitted > 0 ? `${omitted} lighter ones are left out.` : calls.length === 0 ? "None." : "";
  return make("div", {}, make("h3", {}, title), make("ul", {}, ...calls.map(item)), make("small", {}, note));
}

/**
 * Links to the other places where a function appears.
 * @param {string} name
 * @param {HTMLElement} table
 */
function relatedLinks(name, table) {
  const onclick = () => {
    view.set({ find: `^${name.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}$`, zoom: "", at: "flame" }, table);
    view.scrollToSection();
  };
  const listings = all(".listing").filter((listing) => listing.dataset.name === name);
  const links = listings.map((listing) => make("a", { className: "button", href: `#${listing.id}` }, "Show source"));
  return make("div", { className: "controls" }, make("button", { onclick }, "Find in flame graph"), ...links);
}

/** @param {Side} side */
function setUpFunctions(side) {
  const table = document.getElementById(`top-${side.id}`);
  if (!(table instanceof HTMLTableElement)) return;
  const rows = new Map([...table.tBodies[0].rows].map((row) => [row.dataset.frame ?? "", row]));
  const details = make("tr", { className: "calls" });

  /** @param {number} frame */
  const nameOf = (frame) => {
    const row = rows.get(String(frame));
    if (!row) return make("span", { className: "name" }, data.names[frame]);
    const onclick = () => {
      view.set({ function: view.get("function") === String(frame) ? "" : String(frame) }, table);
      row.querySelector("button")?.focus();
    };
    return make("button", { className: "plain name", onclick }, data.names[frame]);
  };
  for (const [frame, row] of rows) row.querySelector(".name")?.replaceWith(nameOf(Number(frame)));

  // The table redraws its rows for the last three keys, which takes the details out.
  view.watch(["function", "filter", `sort-${table.id}`, `all-${table.id}`], () => {
    const open = rows.get(view.get("function"));
    for (const row of rows.values()) {
      row.classList.toggle("open", row === open);
      row.hidden = row !== open && !row.classList.contains("shown");
      row.querySelector("button")?.setAttribute("aria-expanded", String(row === open));
    }
    details.remove();
    if (!open) return;
    const frame = Number(open.dataset.frame);
    const { callers, callees, omitted } = side.calls[frame];
    const lists = [callList("Callers", callers, omitted[0], nameOf), callList("Callees", callees, omitted[1], nameOf)];
    const content = [make("div", { className: "pair" }, ...lists), relatedLinks(data.names[frame], table)];
    details.replaceChildren(make("td", { colSpan: open.cells.length }, ...content));
    open.after(details);
  });
}
