// Writes amounts, as `src/render/amounts.rs` does.
/* exported formatValue, formatShare, formatWeight */

/**
 * @typedef {object} Scale
 * @property {number} total What shares are shares of.
 * @property {[size: number, suffix: string][]} units The smallest first.
 * @property {boolean} isDiff
 * @property {boolean} isMean Values are means, which cannot be added up.
 */

const NUMBER_FORMAT = new Intl.NumberFormat("en-US", { minimumFractionDigits: 2, maximumFractionDigits: 2 });
const SHARE_FORMAT = new Intl.NumberFormat("en-US", { style: "percent", minimumFractionDigits: 1 });

/**
 * @param {Scale} scale
 * @param {number} value
 */
function signOf(scale, value) {
  return value < 0 ? "-" : value > 0 && scale.isDiff ? "+" : "";
}

/**
 * @param {Scale} scale
 * @param {number} value
 */
function formatValue(scale, value) {
  if (value === 0) return "0";
  const [size, suffix] = scale.units.findLast(([size]) => size <= Math.abs(value)) ?? scale.units[0];
  return signOf(scale, value) + NUMBER_FORMAT.format(Math.abs(value) / size).replace(/\.00$/, "") + suffix;
}

/**
 * Empty for a mean, which is no part of anything.
 * @param {Scale} scale
 * @param {number} value
 */
function formatShare(scale, value, whole = scale.total) {
  return scale.isMean ? "" : signOf(scale, value) + SHARE_FORMAT.format(whole === 0 ? 0 : Math.abs(value / whole));
}

/**
 * @param {Scale} scale
 * @param {number} value
 */
function formatWeight(scale, value) {
  return `${formatValue(scale, value)} (${formatShare(scale, value) || "mean"})`;
}
