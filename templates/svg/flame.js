// Zooms and searches a flame graph that is opened as a file of its own.

/* global describeMatches, matcher, searchData */

const flameFrames = [...document.querySelectorAll(".box")].map((element) => ({
  element,
  left: parseFloat(element.getAttribute("x") ?? ""),
  width: parseFloat(element.getAttribute("width") ?? ""),
  top: parseFloat(element.getAttribute("y") ?? ""),
  name: element.querySelector("title")?.textContent?.replace(/: [^:]*$/, "") ?? "",
}));

/** Positions are percentages with four decimals, so neighbours may overlap by this much. */
const ROUNDING = 0.0002;
const CHARACTER_PX = 6.6;

/** @param {(typeof flameFrames)[number]} root */
function zoomFlame(root) {
  for (const { element, left, width, top, name } of flameFrames) {
    const overlaps = left + width > root.left + ROUNDING && left < root.left + root.width - ROUNDING;
    const isInside = top > root.top;
    const share = isInside ? width / root.width : 1;
    element.setAttribute("visibility", overlaps ? "visible" : "hidden");
    element.setAttribute("x", `${isInside ? ((left - root.left) / root.width) * 100 : 0}%`);
    element.setAttribute("width", `${share * 100}%`);
    const roomChars = (share * innerWidth) / CHARACTER_PX;
    const label = name.length <= roomChars ? name : (element.getAttribute("data-brief") ?? "");
    element.querySelector("text")?.replaceChildren(roomChars < 3 ? "" : label);
  }
}

let flameQuery = "";

/** @param {Element} button */
function searchFlame(button) {
  flameQuery = prompt("Highlight the names that match", flameQuery)?.trim() ?? flameQuery;
  const matches = matcher(flameQuery);
  for (const { element, name } of flameFrames.slice(1)) element.classList.toggle("match", matches(name));
  document.documentElement.classList.toggle("searching", flameQuery !== "");
  const { scale, names, tree, totals } = searchData;
  const isMatch = names.map((name, at) => at > 0 && matches(name));
  button.textContent = flameQuery ? `Search. ${describeMatches(scale, tree, totals, isMatch)}` : "Search";
}

for (const frame of flameFrames) frame.element.addEventListener("click", () => zoomFlame(frame));
for (const button of document.querySelectorAll("#search")) {
  button.removeAttribute("visibility");
  button.addEventListener("click", () => searchFlame(button));
  addEventListener("keydown", (event) => {
    if (event.key === "/") searchFlame(button);
    if (event.key === "Escape" && flameFrames.length > 0) zoomFlame(flameFrames[0]);
  });
}
