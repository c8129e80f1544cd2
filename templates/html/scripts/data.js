// The figures that the page embeds, and how to write and search them.
/* exported data, formatValue, formatShare, matcher */

/**
 * A call tree in preorder, one entry of each array a node. Node 0 is the root.
 * @typedef {object} Tree
 * @property {number[]} parent
 * @property {number[]} frame An index into `names` and `colours`.
 * @property {number[]} value The node's total, which in a diff is the net change.
 * @property {number[]} [width] Where that is not the value: in a diff, all changes added up without sign.
 * @property {boolean} [isCut] Light nodes were left out.
 */

/**
 * @typedef {[frame: number, value: number]} Call
 * @typedef {{ callers: Call[], callees: Call[], omitted: [callers: number, callees: number] }} Calls
 * @typedef {{ id: string, trees: Tree[], calls: Record<number, Calls> }} Side
 */

/**
 * @typedef {object} Data
 * @property {boolean} isDiff
 * @property {boolean} isMean Values are means, which cannot be added up.
 * @property {number} total What shares are shares of.
 * @property {[size: number, suffix: string][]} units The smallest first.
 * @property {string[]} names
 * @property {string[]} briefNames For frames too narrow for their names.
 * @property {string[]} colours
 * @property {Side[]} sides Each has the tree that shows first, then the same in the other direction.
 * @property {[woken: number, waker: number, value: number][][]} pairs For each direction of tree.
 * @property {{ binSeconds: number, rates: number[][] } | null} timeline
 */

/** @type {Data} */
const data = JSON.parse(document.getElementById("data")?.textContent ?? "");

/** @param {number} value */
function formatValue(value) {
  if (value === 0) return "0";
  const [size, suffix] = data.units.findLast(([size]) => size <= Math.abs(value)) ?? data.units[0];
  const signDisplay = data.isDiff ? "always" : "auto";
  const text = (value / size).toLocaleString("en-US", {
    minimumFractionDigits: 2,
    maximumFractionDigits: 2,
    signDisplay,
  });
  return text.replace(/\.00$/, "") + suffix;
}

/** @param {number} value */
function formatShare(value) {
  const signDisplay = data.isDiff ? "exceptZero" : "auto";
  if (data.isMean) return "mean";
  const share = data.total === 0 ? 0 : value / data.total;
  return share.toLocaleString("en-US", { style: "percent", minimumFractionDigits: 1, signDisplay });
}

/**
 * Tests names against what was typed, in any case, both as plain text and as a regular
 * expression: names are full of brackets and stars.
 * @param {string} query
 * @returns {(name: string) => boolean}
 */
function matcher(query) {
  const plain = query.trim().toLowerCase();
  if (plain === "") return () => false;
  try {
    const pattern = new RegExp(query.trim(), "i");
    return (name) => name.toLowerCase().includes(plain) || pattern.test(name);
  } catch {
    return (name) => name.toLowerCase().includes(plain);
  }
}
