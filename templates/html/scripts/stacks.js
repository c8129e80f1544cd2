// The flame graph section: zooming, searching, and following a frame to the other side of its wakeups.
/* global Flame, data, formatShare, formatValue, matcher, one, view */
/* exported setUpStacks, threadNode */

/**
 * The zoom that shows one thread in the first flame graph; the default if it is not there.
 * @param {string | undefined} process
 * @param {string | undefined} thread
 */
function threadNode(process, thread) {
  const { parent, frame } = data.sides[0].trees[0];
  const node = frame.findIndex((at, node) => data.names[at] === thread && data.names[frame[parent[node]]] === process);
  return node < 0 ? "" : String(node);
}

/**
 * The other side's tree, weighted by only the wakeups that pass through one node of this side's.
 * @param {number} side 0 for the woken side, 1 for the waker's.
 * @param {number} direction
 * @param {number} root
 * @returns {Tree}
 */
function otherSideOf(side, direction, root) {
  const [own, other] = [data.sides[side].trees[direction], data.sides[1 - side].trees[direction]];
  let end = root + 1;
  while (end < own.parent.length && own.parent[end] >= root) end++;
  const [value, width] = [other.parent.map(() => 0), other.parent.map(() => 0)];
  for (const pair of data.pairs[direction]) {
    if (pair[side] < root || pair[side] >= end) continue;
    value[pair[1 - side]] += pair[2];
    width[pair[1 - side]] += Math.abs(pair[2]);
  }
  for (let node = value.length - 1; node > 0; node--) {
    value[other.parent[node]] += value[node];
    width[other.parent[node]] += width[node];
  }
  return { ...other, value, width: data.isDiff ? width : undefined };
}

/** The view's choices, with the default for any that this report does not have. */
function chosenStacks() {
  const side = view.get("side") === data.sides[1]?.id ? 1 : 0;
  const direction = view.get("direction") === "flipped" ? 1 : 0;
  const tree = data.sides[side].trees[direction];
  const zoom = Number(view.get("zoom"));
  return { side, direction, tree, root: zoom in tree.parent ? zoom : 0 };
}

/**
 * @param {Flame} main
 * @param {Flame} other
 */
function drawOtherSide(main, other) {
  const { side, direction, root } = chosenStacks();
  one("#other-side").hidden = root === 0 || data.sides.length < 2 || data.isMean;
  if (one("#other-side").hidden) return;
  const tree = otherSideOf(side, direction, root);
  const unknown = main.tree.value[root] - tree.value[0];
  one("#other-side h3").textContent = side === 0 ? `What wakes ${main.name(root)}` : `What ${main.name(root)} wakes`;
  one("#other-side .hint").textContent =
    (unknown === 0 ? "" : `The trace does not show the waker of ${formatValue(unknown)} of these. `) +
    "Select a frame here to follow it in turn.";
  other.draw(tree, 0);
}

function setUpStacks() {
  const section = document.getElementById("flame");
  if (!section) return;
  const zoomTo = (/** @type {number} */ node) => view.set({ zoom: node === 0 ? "" : String(node) }, section);
  const main = new Flame(one("#main-flame"), zoomTo);
  const other = new Flame(one("#other-side .flame"), (node) => {
    view.set(
      { side: chosenStacks().side === 0 ? data.sides[1].id : "", zoom: node === 0 ? "" : String(node) },
      section,
    );
    main.focus(node);
  });

  const search = () => {
    const matched = main.mark(matcher(view.get("find")));
    const bound = main.tree.isCut && !data.isDiff ? "at least " : "";
    const text = `Matches: ${bound}${formatValue(matched)} (${formatShare(matched)})`;
    one("#flame-matches").textContent = view.get("find").trim() && !data.isMean ? text : "";
  };
  const draw = () => {
    const { tree, root } = chosenStacks();
    main.draw(tree, root);
    one("#flame-status").textContent = `${main.name(root)}: ${main.weight(root)}`;
    one("#flame-reset").hidden = root === 0;
    drawOtherSide(main, other);
    search();
  };
  view.watch(["side", "direction", "zoom"], draw);
  view.watch(["find"], search);
  addEventListener("resize", draw);
  one("#flame-reset").onclick = () => zoomTo(0);
  main.box.addEventListener("keydown", (event) => event.key === "Escape" && zoomTo(0));
}
