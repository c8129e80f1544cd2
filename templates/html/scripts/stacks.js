// The flame graph section: zooming, searching, and following a frame to the other side of its wakeups.
/* global Flame, describeMatches, explorer, filterButtons, formatShare, formatValue, matcher, one, setFilters */
/* global all, data, view, weighMatches */
/* exported setUpStacks, setUpWakeGraph, showStacks */

/**
 * The frames from the root of a tree to a node.
 * @param {Tree} tree
 * @param {number} end
 */
function pathTo({ parent, frame }, end) {
  const path = [];
  for (let node = end; node > 0; node = parent[node]) path.push(frame[node]);
  return path.reverse();
}

/**
 * The node at the end of these frames, as the view holds it; the default if there is none.
 * @param {Tree} tree
 * @param {number[]} path
 */
function zoomFor({ parent, frame }, path) {
  let node = 0;
  for (const wanted of path) {
    const start = node;
    do node++;
    while (node < parent.length && !(parent[node] === start && frame[node] === wanted));
  }
  return node > 0 && node < parent.length ? String(node) : "";
}

/**
 * Shows just the stacks that a finding names: those of a function, of threads, or in a comparison
 * of a thread's frame.
 * @param {Record<string, string | undefined>} link
 */
function showStacks({ find = "", focus = "", tid = "", tagfocus = "", process, thread }) {
  const cleared = Object.fromEntries(explorer.filterKeys.map((key) => [key, ""]));
  /** @type {Record<string, string>} */
  const filters = explorer.filterKeys.length > 0 ? { focus, tid, tagfocus } : {};
  const direction = explorer.figures.table.startsInverted ? "flipped" : "";
  setFilters({ ...cleared, ...filters, find, side: "", weight: "", span: "", direction }, one("#flame"));
  if (!process || !thread) return;
  const { sides, table } = explorer.figures;
  const path = [process, thread].map((name) => table.names.indexOf(name));
  view.set({ zoom: zoomFor(sides[0].tree(false), path) }, undefined, "replace");
}

/** A box of the wake graph leads to the stacks of its threads, and an arrow to those of its wakeups. */
function setUpWakeGraph() {
  if (!document.querySelector("#filters [name=tid]")) return;
  const hasArrows = data.stacks.labels.some(({ key }) => key === "arrow");
  for (const part of all(`#wakes [data-tid]${hasArrows ? ", #wakes [data-arrow]" : ""}`)) {
    const { tid, arrow } = part.dataset;
    const follow = () => {
      showStacks({ tid, tagfocus: arrow && `arrow=^(${arrow})$` });
      view.moveTo(one("#flame"));
    };
    part.classList.add("leads");
    part.onclick = follow;
    // An arrow's label is a second part of it, with no title and no stop for the keyboard.
    if (part.querySelector("title")) Object.assign(part, { tabIndex: 0, role: "link" });
    part.addEventListener("keydown", (event) => event.key === "Enter" && follow());
    one("#wakes .graph").role = "group";
    one("#wakes-hint").hidden = false;
  }
}

/** The view's choices, with the default for any that this report does not have. */
function chosenStacks() {
  const side = explorer.figures.sides[explorer.side];
  const tree = side.tree(explorer.isInverted);
  const zoom = Number(view.get("zoom"));
  return { side, tree, root: zoom in tree.parent ? zoom : 0 };
}

/**
 * @param {Flame} main
 * @param {Flame} other
 */
function drawOtherSide(main, other) {
  const { side, tree, root } = chosenStacks();
  const { scale } = explorer.figures;
  const isWanted = (root > 0 || view.get("tid") + view.get("tagfocus") !== "") && document.getElementById("top-waker") && !scale.isMean;
  const others = isWanted ? side.otherSide(pathTo(tree, root), explorer.isInverted) : null;
  one("#other-side").hidden = !others || others.parent.length === 1;
  if (!others) return;
  const unknown = tree.value[root] - others.value[0];
  const name = root > 0 ? main.name(root) : ["these stacks", "this code"][explorer.side];
  const { does } = explorer.words;
  one("#other-side h3").textContent = explorer.side === 0 ? `What ${does} ${name}` : `What ${name} ${does}`;
  one("#other-side .hint").textContent =
    (unknown === 0 ? "" : `The trace does not show the waker of ${formatValue(scale, unknown)} of these. `) +
    "Select a frame here to follow it in turn.";
  other.draw(others, 0);
}

/** @param {Flame} main */
function searchStacks(main) {
  const { side, tree, root } = chosenStacks();
  const { scale, table } = explorer.figures;
  const [query, matches] = [view.get("find").trim(), matcher(view.get("find"))];
  const isMatch = table.names.map((name, at) => at > 0 && matches(name));
  main.mark(query ? isMatch : null);
  const overall = query && describeMatches(scale, tree, side.totals, isMatch);
  if (!query || root === 0 || scale.isMean || (tree.isCut && scale.isDiff)) {
    one("#flame-matches").textContent = overall + (query && root > 0 && !scale.isMean ? ", in all" : "");
    return;
  }
  const inView = weighMatches(tree, isMatch, root);
  const share = scale.isDiff ? "" : `, ${formatShare(scale, inView, tree.value[root])} of it`;
  const part = `${tree.isCut ? "at least " : ""}${formatValue(scale, inView)}${share}`;
  one("#flame-matches").textContent = `In view: ${part}. ${overall.replace("Matches", "In all")}`;
}

function setUpStacks() {
  const section = one("#flame");
  const zoomTo = (/** @type {number} */ node) => view.set({ zoom: node === 0 ? "" : String(node) }, section);
  const main = new Flame(one("#main-flame"), zoomTo);
  const other = new Flame(one("#other-side .flame"), (node) => {
    const side = 1 - explorer.side;
    const zoom = zoomFor(explorer.figures.sides[side].tree(explorer.isInverted), pathTo(other.tree, node));
    view.set({ side: side === 1 ? "waker" : "", zoom }, section);
    main.focus(Number(zoom));
  });
  const draw = () => {
    const { tree, root } = chosenStacks();
    main.draw(tree, root);
    const { sides, scale } = explorer.figures;
    const unknown = root === 0 && explorer.side === 1 && !scale.isMean ? sides[0].tree(false).value[0] - tree.value[0] : 0;
    const rest = unknown === 0 ? "" : `, without ${formatValue(scale, unknown)} whose other side is unknown`;
    one("#flame-status").textContent = `${main.name(root)}: ${main.weight(root)}${rest}`;
    one("#frame-actions").replaceChildren(...(root > 0 ? filterButtons(main.name(root), section) : []));
    one("#flame-reset").hidden = root === 0;
    drawOtherSide(main, other);
    searchStacks(main);
  };
  explorer.watch(["side", "direction", "zoom"], draw);
  explorer.watch(["find"], () => searchStacks(main));
  addEventListener("resize", () => main.frames.size > 0 && draw());
  one("#flame-reset").onclick = () => zoomTo(0);
  addEventListener("keydown", (event) => {
    const { top, bottom } = section.getBoundingClientRect();
    const isMeant = section.contains(document.activeElement) || document.activeElement === document.body;
    if (event.key !== "Escape" || !view.get("zoom") || !isMeant || bottom < 0 || top > innerHeight) return;
    // In the search box, the first Escape would clear the text.
    event.preventDefault();
    zoomTo(0);
  });
}
