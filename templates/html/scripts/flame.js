// Draws one call tree as a flame graph that the pointer and the arrow keys can walk.
/* global explorer, formatWeight, hideTooltip, make, showTooltip */
/* exported Flame */

const ROW_PX = 22;
/** Rows drawn above and below the zoomed frame. Zooming in on the last one shows more. */
const MAX_ROWS = 300;
const THINNEST_FRAME_PX = 2;
const NAME_CHARACTER_PX = 6.6;

class Flame {
  /** @type {Tree} */
  tree = { parent: [], frame: [], value: [] };
  /** @type {Map<number, HTMLElement>} The drawn nodes, in preorder. */
  frames = new Map();

  /**
   * @param {HTMLElement} box
   * @param {(node: number) => void} choose
   */
  constructor(box, choose) {
    this.box = box;
    const nodeAt = (/** @type {Event} */ { target }) =>
      parseInt(/** @type {HTMLElement} */ (target).dataset.node ?? "");
    box.onclick = (event) => nodeAt(event) >= 0 && choose(nodeAt(event));
    box.onpointermove = (event) => this.describe(nodeAt(event), event);
    box.onpointerleave = hideTooltip;
    box.addEventListener("focusout", hideTooltip);
    box.onkeydown = (event) => {
      if (event.key === "Enter" || event.key === " ") choose(nodeAt(event));
      else if (event.key.startsWith("Arrow")) this.focus(this.neighbour(nodeAt(event), event.key));
      else return;
      event.preventDefault();
    };
  }

  /**
   * @param {number} node
   * @param {{ clientX: number, clientY: number }} near
   */
  describe(node, near) {
    if (!this.frames.has(node)) return hideTooltip();
    showTooltip(near, [[this.name(node)], [this.weight(node)]]);
  }

  /** @param {number} node */
  name(node) {
    return explorer.figures.table.names[this.tree.frame[node]];
  }

  /** @param {number} node */
  weight(node) {
    return formatWeight(explorer.figures.scale, this.tree.value[node]);
  }

  /**
   * @param {number} node
   * @param {string} key
   */
  neighbour(node, key) {
    const drawn = [...this.frames.keys()];
    if (key === "ArrowUp") return this.tree.parent[node];
    if (key === "ArrowDown") return drawn.find((other) => other > 0 && this.tree.parent[other] === node);
    const row = drawn.filter((other) => this.frames.get(other)?.style.top === this.frames.get(node)?.style.top);
    return row[row.indexOf(node) + (key === "ArrowLeft" ? -1 : 1)];
  }

  /** @param {number | undefined} node */
  focus(node) {
    const frame = this.frames.get(node ?? -1);
    if (node === undefined || !frame) return;
    frame.focus();
    const { left, bottom } = frame.getBoundingClientRect();
    if (frame.matches(":focus-visible")) this.describe(node, { clientX: left, clientY: bottom - 14 });
  }

  /**
   * Red for an increase and green for a decrease, the stronger the less they cancel out.
   * @param {number} node
   */
  colour(node) {
    const { frame, value, width } = this.tree;
    const { colours, palette } = explorer.figures.table;
    if (!explorer.figures.scale.isDiff) return palette[colours[frame[node]]];
    if (!width || value[node] === 0) return palette[0];
    const opacity = 0.14 + (0.46 * Math.abs(value[node])) / width[node];
    return `rgb(${value[node] > 0 ? "224 80 26" : "20 150 107"} / ${opacity})`;
  }

  /**
   * @param {number} node
   * @param {number} row
   * @param {number} left From 0 to 1, as is the width.
   * @param {number} width
   * @param {number} boxPx
   */
  addFrame(node, row, left, width, boxPx) {
    const roomChars = (width * boxPx) / NAME_CHARACTER_PX;
    const brief = explorer.figures.table.briefNames[this.tree.frame[node]];
    const label = this.name(node).length <= roomChars || !brief ? this.name(node) : brief;
    const frame = make("div", { className: "frame", role: "button", tabIndex: -1 }, roomChars < 4 ? "" : label);
    frame.ariaLabel = `${this.name(node)}: ${this.weight(node)}`;
    frame.dataset.node = String(node);
    const place = { top: `${row * ROW_PX}px`, left: `${left * 100}%`, width: `${width * 100}%` };
    Object.assign(frame.style, place, { background: this.colour(node) });
    this.frames.set(node, frame);
    return frame;
  }

  /**
   * @param {Tree} tree
   * @param {number} root The node that fills the width, under its callers.
   */
  draw(tree, root) {
    const [boxPx, hadFocus] = [this.box.clientWidth, this.box.contains(document.activeElement)];
    const { parent } = (this.tree = tree);
    const widths = tree.width ?? tree.value;
    this.frames.clear();
    const path = [root];
    while (path[0] !== 0 && path.length < MAX_ROWS) path.unshift(parent[path[0]]);
    path.forEach((node, row) => this.addFrame(node, row, 0, 1, boxPx).classList.toggle("outer", node !== root));

    const places = new Map([[root, { row: path.length, nextLeft: 0 }]]);
    let rows = path.length;
    for (let node = root + 1; node < parent.length && parent[node] >= root; node++) {
      const [place, width] = [places.get(parent[node]), widths[node] / widths[root]];
      if (!place || place.row >= path.length + MAX_ROWS || !(width * boxPx >= THINNEST_FRAME_PX)) continue;
      this.addFrame(node, place.row, place.nextLeft, width, boxPx);
      places.set(node, { row: place.row + 1, nextLeft: place.nextLeft });
      place.nextLeft += width;
      rows = Math.max(rows, place.row + 1);
    }

    const canvas = make("div", {}, ...this.frames.values());
    canvas.style.height = `${rows * ROW_PX}px`;
    this.frames.get(root)?.setAttribute("tabindex", "0");
    this.frames.get(root)?.classList.toggle("selected", root !== 0);
    this.box.replaceChildren(canvas);
    hideTooltip();
    if (hadFocus) this.focus(root);
  }

  /**
   * Marks the frames that match, dims the others, and scrolls to the widest match.
   * @param {boolean[] | null} isMatch By frame.
   */
  mark(isMatch) {
    const { frame, value, width = value } = this.tree;
    this.box.classList.toggle("searching", isMatch !== null);
    const found = [...this.frames].filter(([node, box]) => box.classList.toggle("match", !!isMatch?.[frame[node]]));
    const widest = found.sort(([a], [b]) => width[b] - width[a])[0]?.[1];
    const isInView = (/** @type {number} */ top) => top >= 0 && top + ROW_PX <= this.box.clientHeight;
    if (!widest || isInView(widest.offsetTop - this.box.scrollTop)) return;
    this.box.scrollTop = widest.offsetTop - this.box.clientHeight / 2;
  }
}
