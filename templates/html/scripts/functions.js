// The table of functions, and the callers and callees that open under a row.
/* global all, exactly, explorer, filterButtons, formatShare, formatValue, make, matcher, numberCell, one */
/* global setUpTable, view */
/* exported describeCalls, functionButton, setUpFunctions */

const LISTED_CALLS = 20;

/**
 * A function's name, which opens its row.
 * @param {number} frame
 */
function functionButton(frame, side = explorer.side) {
  const name = explorer.figures.table.names[frame];
  const button = make("button", { className: "plain name" }, name);
  button.onclick = () => {
    const isOwnRow = button.parentElement?.tagName === "TD";
    const filter = matcher(view.get("filter"))(name) ? view.get("filter") : "";
    const opened = isOwnRow && view.get("function") === name ? "" : name;
    const zoom = side === explorer.side ? view.get("zoom") : "";
    view.set({ function: opened, filter, zoom, side: side === 1 ? "waker" : "" }, one("#functions"));
    view.unfold(one("#functions"));
    const names = all(`#top-${side === 1 ? "waker" : "woken"} > tbody > tr > td > button`);
    names.find((other) => other.textContent === name)?.focus();
  };
  return button;
}

/**
 * @param {string} title
 * @param {Call[]} calls
 * @param {{ whole: number, omitted?: number, side?: number }} more
 */
function callList(title, calls, { whole, omitted = 0, side = explorer.side }) {
  const { scale } = explorer.figures;
  const item = (/** @type {Call} */ [frame, value]) => {
    const share = make("small", {}, scale.isDiff ? "" : formatShare(scale, value, whole));
    return make("li", {}, make("span", {}, formatValue(scale, value)), share, functionButton(frame, side));
  };
  const others = omitted + Math.max(0, calls.length - LISTED_CALLS);
  const note = others > 0 ? `${others} lighter ones are left out.` : calls.length === 0 ? "None." : "";
  const basis = scale.isDiff || scale.isMean ? "" : ` as shares of its total, ${formatValue(scale, whole)}`;
  const heading = make("h3", {}, title, make("small", {}, basis));
  return make("div", {}, heading, make("ul", {}, ...calls.slice(0, LISTED_CALLS).map(item)), make("small", {}, note));
}

/**
 * A function's callers and callees, and the other side of its wakeups.
 * @param {FunctionRow} row
 */
function describeCalls([frame, , whole]) {
  const calls = explorer.figures.sides[explorer.side].calls(frame);
  if (!calls)
    return make("p", { className: "hint" }, "This profile is so large that only heavier functions have lists.");
  const lists = [
    callList("Callers", calls.callers, { whole, omitted: calls.omitted[0] }),
    callList("Callees", calls.callees, { whole, omitted: calls.omitted[1] }),
  ];
  const [title, side] = [explorer.side === 0 ? explorer.words.by : `It ${explorer.words.does}`, 1 - explorer.side];
  if (calls.others?.length) lists.push(callList(title, calls.others, { whole, side }));
  return make("div", { className: "pair" }, ...lists);
}

/** @param {string} name */
function relatedLinks(name) {
  const onclick = () => {
    view.set({ find: exactly(name), zoom: "" }, one("#flame"));
    view.moveTo(one("#flame"));
  };
  const listings = all(".listing").filter((listing) => listing.dataset.name === name);
  const links = listings.map((listing) => make("a", { className: "button", href: `#${listing.id}` }, "Show source"));
  const find = make("button", { onclick }, "Find in flame graph");
  return make("div", { className: "controls" }, ...filterButtons(name, one("#functions")), find, ...links);
}

/**
 * @param {FunctionRow} row
 * @param {boolean} isOpen
 */
function functionElements(row, isOpen) {
  const { scale, table } = explorer.figures;
  const [frame, ...amounts] = row;
  const cells = amounts.flatMap((value) => {
    const amount = numberCell(formatValue(scale, value));
    if (scale.isDiff && value !== 0) amount.className = value > 0 ? "worse" : "better";
    return scale.isMean ? [amount] : [amount, numberCell(formatShare(scale, value), value / scale.total)];
  });
  const name = Object.assign(functionButton(frame), { ariaExpanded: String(isOpen) });
  const own = make("tr", { className: isOpen ? "open" : "" }, make("td", {}, name), ...cells);
  if (!isOpen) return own;
  const details = make("td", { colSpan: own.cells.length }, describeCalls(row), relatedLinks(table.names[frame]));
  return [own, make("tr", { className: "calls" }, details)];
}

/** Says what the table lacks, and where a function is that the filter does not find here. */
function describeFunctions() {
  const { sides, table } = explorer.figures;
  const matches = matcher(view.get("filter"));
  const has = (/** @type {number} */ side) => sides[side]?.totals.rows.some(([frame]) => matches(table.names[frame]));
  const { rows, omitted } = sides[explorer.side].totals;
  const elsewhere = !has(explorer.side) && has(1 - explorer.side);
  one("#functions-status").textContent = [
    elsewhere ? `It is on the ${explorer.side === 0 ? "Waker" : "Woken"} side.` : "",
    omitted > 0 ? `This page holds the heaviest ${rows.length} of ${rows.length + omitted} functions.` : "",
  ].join(" ");
}

function setUpFunctions() {
  const shows = all("#functions table").map(setUpTable);
  explorer.watch(["side", "function"], () => {
    const { sides, table, scale } = explorer.figures;
    const { rows } = sides[explorer.side].totals;
    const largestChanges = [rows.find(([, flat]) => flat > 0), rows.find(([, flat]) => flat < 0)];
    const rowOf = (/** @type {FunctionRow} */ row) => {
      const [name, [, flat, cum]] = [table.names[row[0]], row];
      const isOpen = name === view.get("function");
      return {
        keys: scale.isMean ? [name, flat, cum] : [name, flat, flat, cum, cum],
        isPinned: isOpen || (scale.isDiff && largestChanges.includes(row)),
        element: () => functionElements(row, isOpen),
      };
    };
    shows.forEach((show, side) => show(side === explorer.side ? rows.map(rowOf) : []));
  });
  explorer.watch(["side", "filter"], describeFunctions);
}
