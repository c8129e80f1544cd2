// Fits, zooms and drags a graph that is opened as a file of its own.

const graphFile = /** @type {SVGSVGElement} */ (document.querySelector("svg"));
const shownPart = graphFile.viewBox.baseVal;
const wholeGraph = { x: 0, y: 0, width: shownPart.width, height: shownPart.height };

/** A small graph keeps its size, and a large one shrinks into the window. */
function fitGraph() {
  const scale = Math.max(1, wholeGraph.width / innerWidth, wholeGraph.height / innerHeight);
  Object.assign(shownPart, wholeGraph, { width: innerWidth * scale, height: innerHeight * scale });
}

/**
 * @param {number} factor
 * @param {{ clientX: number, clientY: number }} fixed The point that stays put.
 */
function zoomGraph(factor, { clientX, clientY }) {
  const { x, y, width, height } = shownPart;
  const shift = (width / innerWidth) * (1 - 1 / factor);
  Object.assign(shownPart, { x: x + clientX * shift, y: y + clientY * shift });
  Object.assign(shownPart, { width: width / factor, height: height / factor });
}

Object.assign(graphFile.style, { width: "100%", height: "100%", cursor: "grab", background: "#fff" });
fitGraph();
addEventListener("resize", fitGraph);
addEventListener("dblclick", fitGraph);
addEventListener(
  "wheel",
  (event) => {
    event.preventDefault();
    zoomGraph(1.25 ** Math.max(-1, Math.min(1, -event.deltaY / 50)), event);
  },
  { passive: false },
);
let lastPointer = { clientX: 0, clientY: 0 };
addEventListener("pointerdown", ({ clientX, clientY }) => (lastPointer = { clientX, clientY }));
addEventListener("pointermove", (event) => {
  if (event.buttons !== 1) return;
  getSelection()?.removeAllRanges();
  shownPart.x -= ((event.clientX - lastPointer.clientX) * shownPart.width) / innerWidth;
  shownPart.y -= ((event.clientY - lastPointer.clientY) * shownPart.width) / innerWidth;
  lastPointer = { clientX: event.clientX, clientY: event.clientY };
});
addEventListener("keydown", (event) => {
  const factor = { "+": 1.25, "=": 1.25, "-": 0.8 }[event.key];
  if (event.ctrlKey || event.metaKey) return;
  if (factor) zoomGraph(factor, { clientX: innerWidth / 2, clientY: innerHeight / 2 });
  else if (event.key === "0" || event.key === "Escape") fitGraph();
});
