// Zooms and searches a flame graph that is opened as a file of its own.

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

/** @param {Element} button */
function searchFlame(button) {
  const query = prompt("Highlight the names that contain")?.trim().toLowerCase() ?? "";
  let [covered, end] = [0, 0];
  for (const { element, left, width, name } of flameFrames.slice(1)) {
    const matches = element.classList.toggle("match", query !== "" && name.toLowerCase().includes(query));
    // The frames are in preorder, so a match that starts before `end` is inside an earlier one.
    if (matches && left >= end - ROUNDING) [covered, end] = [covered + width, left + width];
  }
  button.textContent = query ? `Search (${covered.toFixed(1)}% of the width matches)` : "Search";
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
