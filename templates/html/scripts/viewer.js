// Pans, zooms and searches a graph, and picks out a box's neighbours.
/* global all, matcher, one, view */
/* exported GraphViewer */

const ZOOM_STEP = 1.3;
/** Below this scale the names cannot be read, so a graph opens on its heaviest path instead of whole. */
const LEGIBLE_SCALE = 0.85;

class GraphViewer {
  scale = 0;
  /** Which of the matches is in the middle. */
  match = 0;
  /** Where it was scrolled to when it opened, which is no choice of the reader's. */
  openedAt = "";

  /** @param {HTMLElement} figure */
  constructor(figure) {
    this.figure = figure;
    this.viewport = one(".viewport", figure);
    this.picture = one(".graph", figure);
    this.nodes = all(".node", figure);
    this.edges = all(".edge", figure);
    this.width = Number(this.picture.getAttribute("width"));
    this.height = Number(this.picture.getAttribute("height"));
    this.picture.role = "group";
    this.nodes.forEach((node, index) => this.makeSelectable(node, String(index)));
    this.listenForGestures();
  }

  /**
   * @param {HTMLElement} node
   * @param {string} index
   */
  makeSelectable(node, index) {
    Object.assign(node, { tabIndex: index === "0" ? 0 : -1, role: "button" });
    const toggle = () => view.set({ node: view.get("node") === index ? "" : index }, node);
    node.onclick = toggle;
    node.onkeydown = (event) => {
      const step = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 }[event.key];
      if (step) this.nodes.at((Number(index) + step) % this.nodes.length)?.focus();
      else if (event.key === "Enter" || event.key === " ") toggle();
      else return;
      event.preventDefault();
    };
  }

  listenForGestures() {
    const { viewport } = this;
    // An event's own `movementX` is in units that differ from browser to browser.
    let last = { clientX: 0, clientY: 0 };
    viewport.onpointerdown = viewport.onpointerenter = ({ clientX, clientY }) => (last = { clientX, clientY });
    viewport.onpointermove = (event) => {
      const [right, down] = [event.clientX - last.clientX, event.clientY - last.clientY];
      last = { clientX: event.clientX, clientY: event.clientY };
      if (event.pointerType !== "mouse" || event.buttons !== 1) return;
      // Capturing keeps the end of a drag from counting as a click on a box.
      if (Math.hypot(right, down) > 2) viewport.setPointerCapture(event.pointerId);
      viewport.scrollBy(-right, -down);
    };
    viewport.onscrollend = () => {
      const pan = `${Math.round(viewport.scrollLeft)},${Math.round(viewport.scrollTop)}`;
      if (pan !== this.openedAt) view.set({ pan, scale: this.scale.toFixed(3) }, viewport, "replace");
    };
    viewport.onwheel = (event) => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      this.zoom(this.scale * ZOOM_STEP ** Math.max(-1, Math.min(1, -event.deltaY / 50)), event);
    };
    viewport.onkeydown = (event) => {
      if (event.ctrlKey || event.metaKey) return;
      if (event.key === "Escape") view.set({ node: "" }, viewport);
      else this.command({ "+": "in", "=": "in", "-": "out", 0: "fit" }[event.key]);
    };
  }

  fittingScale() {
    const maxHeight = parseFloat(getComputedStyle(this.viewport).maxHeight) || this.height;
    return Math.min(1, (this.viewport.offsetWidth - 4) / this.width, (maxHeight - 4) / this.height);
  }

  /** @param {string | undefined} name */
  command(name) {
    if (name === "fit") this.zoom(this.fittingScale());
    else if (name === "in") this.zoom(this.scale * ZOOM_STEP);
    else if (name === "out") this.zoom(this.scale / ZOOM_STEP);
  }

  /**
   * @param {number} scale
   * @param {{ clientX: number, clientY: number }} [fixed] The point that stays put; by default the middle.
   */
  zoom(scale, fixed) {
    const [frame, before] = [this.viewport.getBoundingClientRect(), this.picture.getBoundingClientRect()];
    const [x, y] = fixed ? [fixed.clientX, fixed.clientY] : [frame.x + frame.width / 2, frame.y + frame.height / 2];
    this.resize(scale);
    const after = this.picture.getBoundingClientRect();
    const growth = after.width / before.width;
    this.viewport.scrollBy(after.x + (x - before.x) * growth - x, after.y + (y - before.y) * growth - y);
    view.set({ scale: this.scale.toFixed(3) }, this.viewport, "replace");
  }

  /** @param {number} scale */
  resize(scale) {
    this.scale = Math.max(this.fittingScale() / 2, Math.min(4, scale));
    this.picture.style.width = `${this.width * this.scale}px`;
    this.picture.style.height = `${this.height * this.scale}px`;
  }

  /** @param {Element | undefined} node */
  centreOn(node) {
    if (!node) return;
    const [frame, box] = [this.viewport.getBoundingClientRect(), node.getBoundingClientRect()];
    this.viewport.scrollBy(
      box.x + box.width / 2 - (frame.x + frame.width / 2),
      box.y + box.height / 2 - (frame.y + frame.height / 2),
    );
  }

  open() {
    this.resize(Number(view.get("scale")) || Math.max(this.fittingScale(), LEGIBLE_SCALE));
    const [left, top] = view.get("pan").split(",").map(parseFloat);
    // The wider an arrow, the more it carries.
    const width = (/** @type {HTMLElement} */ edge) => Number(edge.querySelector("path")?.getAttribute("stroke-width"));
    const heaviest = this.edges.toSorted((a, b) => width(b) - width(a)).map(({ dataset }) => this.nodes[Number(dataset.to)]);
    const isFocused = matcher(view.get("focus"));
    if (top >= 0) this.viewport.scrollTo(left, top);
    else this.centreOn(this.selected() ?? [...heaviest, ...this.nodes].find((node) => isFocused(node.dataset.name ?? "")) ?? heaviest[0]);
    this.openedAt = `${Math.round(this.viewport.scrollLeft)},${Math.round(this.viewport.scrollTop)}`;
  }

  /** @returns {HTMLElement | undefined} */
  selected() {
    return this.nodes[parseInt(view.get("node"))];
  }

  highlight() {
    const selected = this.selected() ? view.get("node") : "";
    const touches = (/** @type {HTMLElement} */ { dataset }) => dataset.from === selected || dataset.to === selected;
    const near = new Set([
      selected,
      ...this.edges.filter(touches).flatMap(({ dataset }) => [dataset.from, dataset.to]),
    ]);
    for (const edge of this.edges) edge.classList.toggle("faded", selected !== "" && !touches(edge));
    this.nodes.forEach((node, index) => {
      node.classList.toggle("faded", selected !== "" && !near.has(String(index)));
      node.ariaPressed = String(node.classList.toggle("selected", String(index) === selected));
    });
  }

  search() {
    const query = view.get("graph-find");
    const matches = matcher(query);
    const found = this.nodes.filter((node) => node.classList.toggle("match", matches(node.dataset.name ?? "")));
    this.centreOn(found[(this.match = 0)]);
    return found.length;
  }

  centreOnNextMatch() {
    const found = all(".node.match", this.figure);
    this.centreOn(found[++this.match % found.length]);
  }
}
