// The call tree, whose branches are made as they are opened.
/* global all, explorer, formatShare, formatValue, functionButton, make */
/* exported setUpCallTree */

/** Branches of at least this share start open, down to this depth. */
const OPEN_SHARE = 0.2;
const OPEN_DEPTH = 60;

/**
 * @param {Tree} tree
 * @param {number[][]} children By node.
 * @param {number} node
 * @param {number} depth
 * @returns {HTMLElement}
 */
function callTreeBranch(tree, children, node, depth) {
  const { scale, table } = explorer.figures;
  const [value, widths] = [tree.value[node], tree.width ?? tree.value];
  const own = value - (children[node] ?? []).reduce((sum, child) => sum + tree.value[child], 0);
  const hasOwn = own !== 0 && own !== value && !scale.isMean && !tree.isCut;
  const weights = formatValue(scale, value) + (hasOwn ? `, self ${formatValue(scale, own)}` : "");
  const name = functionButton(tree.frame[node]);
  const item = make("li", {}, make("b", {}, formatShare(scale, value)), " ", name, " ", make("small", {}, weights));
  if (!children[node]) return Object.assign(item, { className: "leaf" });

  const toggle = make("button", { className: "plain toggle", ariaLabel: `Below ${table.names[tree.frame[node]]}` });
  const list = make("ul", {});
  const setOpen = (/** @type {boolean} */ isOpen) => {
    toggle.ariaExpanded = String(isOpen);
    list.replaceChildren();
    for (const child of isOpen ? children[node] : []) list.append(callTreeBranch(tree, children, child, depth + 1));
  };
  toggle.onclick = () => setOpen(toggle.ariaExpanded !== "true");
  setOpen(depth < OPEN_DEPTH && widths[node] >= OPEN_SHARE * widths[0]);
  item.prepend(toggle);
  item.append(list);
  return item;
}

function setUpCallTree() {
  const lists = all(".calltree > ul");
  explorer.watch(["side", "direction"], () => {
    const tree = explorer.figures.sides[explorer.side].tree(explorer.isInverted);
    /** @type {number[][]} */
    const children = [];
    tree.parent.forEach((parent, node) => node > 0 && (children[parent] ??= []).push(node));
    for (const list of lists) list.replaceChildren();
    for (const node of children[0] ?? []) lists[explorer.side].append(callTreeBranch(tree, children, node, 0));
  });
}
