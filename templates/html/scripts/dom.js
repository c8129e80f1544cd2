// Finds and makes elements. Text only ever enters the page as text nodes.
/* exported all, one, make, showTooltip, hideTooltip */

/**
 * @param {string} selector
 * @param {ParentNode} within
 */
function all(selector, within = document) {
  return /** @type {HTMLElement[]} */ ([...within.querySelectorAll(selector)]);
}

/**
 * An element that the template always has.
 * @param {string} selector
 * @param {ParentNode} within
 */
function one(selector, within = document) {
  return /** @type {HTMLElement} */ (within.querySelector(selector));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 */
function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/**
 * @param {{ clientX: number, clientY: number }} near
 * @param {(Node | string)[][]} lines
 */
function showTooltip({ clientX, clientY }, lines) {
  const tooltip = one("#tooltip");
  tooltip.replaceChildren(...lines.map((line) => make("div", {}, ...line)));
  tooltip.hidden = false;
  tooltip.style.left = "0";
  const { width, height } = tooltip.getBoundingClientRect();
  const fitsBelow = clientY + 18 + height < innerHeight;
  tooltip.style.left = `${Math.max(4, Math.min(clientX + 14, document.documentElement.clientWidth - width - 4))}px`;
  tooltip.style.top = `${fitsBelow ? clientY + 18 : Math.max(4, clientY - height - 10)}px`;
}

function hideTooltip() {
  one("#tooltip").hidden = true;
}
