// Searches names, and says how much the matches account for.
/* global formatWeight */
/* exported matcher, exactly, weighMatches, describeMatches */

/**
 * A call tree in preorder, one entry of each array a node. Node 0 is the root.
 * @typedef {object} Tree
 * @property {number[]} parent
 * @property {number[]} frame An index into the names.
 * @property {number[]} value The node's total, which in a diff is the net change.
 * @property {number[]} [width] Where that is not the value: in a diff, all changes added up without sign.
 * @property {boolean} [isCut] Light nodes were left out.
 */

/**
 * @typedef {[frame: number, flat: number, cum: number]} FunctionRow
 * @typedef {{ rows: FunctionRow[], omitted: number }} Totals
 */

/**
 * A regular expression for just this name, which wakegraph and pprof read alike.
 * @param {string} name
 */
function exactly(name) {
  return `^${name.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}$`;
}

/**
 * Tests names against what was typed, both as plain text and as a regular expression: names are
 * full of brackets and stars. Letter case counts only between `^` and `$`.
 * @param {string} query
 * @returns {(name: string) => boolean}
 */
function matcher(query) {
  const plain = query.trim().toLowerCase();
  if (plain === "") return () => false;
  try {
    const pattern = new RegExp(query.trim(), /^\^.*\$$/.test(plain) ? "" : "i");
    return (name) => name.toLowerCase().includes(plain) || pattern.test(name);
  } catch {
    return (name) => name.toLowerCase().includes(plain);
  }
}

/**
 * The weight of the stacks through one node that have a match anywhere. None counts twice.
 * @param {Tree} tree
 * @param {boolean[]} isMatch By frame.
 */
function weighMatches({ parent, frame, value }, isMatch, root = 0) {
  for (let node = root; node > 0; node = parent[node]) if (isMatch[frame[node]]) return value[root];
  const covered = new Uint8Array(parent.length);
  let total = 0;
  for (let node = root + 1; node < parent.length && parent[node] >= root; node++) {
    covered[node] = covered[parent[node]] || Number(isMatch[frame[node]]);
    if (covered[node] && !covered[parent[node]]) total += value[node];
  }
  return total;
}

/**
 * A cut tree has lost some matches. The totals then give the figure for one function, and bounds
 * for several, as a stack may pass through more than one.
 * @param {Scale} scale
 * @param {Tree} tree
 * @param {Totals | null} totals
 * @param {boolean[]} isMatch By frame.
 */
function describeMatches(scale, tree, totals, isMatch) {
  if (scale.isMean) return "Means cannot be added up.";
  const seen = weighMatches(tree, isMatch);
  if (!tree.isCut || !totals) return `Matches: ${formatWeight(scale, seen)}`;
  const found = totals.rows.filter(([frame]) => isMatch[frame]).map(([, , cum]) => cum);
  const sum = found.reduce((sum, cum) => sum + cum, 0);
  const among = totals.omitted > 0 ? `, among the heaviest ${totals.rows.length} functions` : "";
  const least = found.reduce((least, cum) => Math.max(least, cum), seen);
  const most = Math.min(sum, tree.value[0]);
  if (found.length <= 1) return `Matches: ${formatWeight(scale, sum)}${among}`;
  if (scale.isDiff) return `${found.length} functions match. This profile is too large to add up several here.`;
  if (least >= most) return `Matches: ${formatWeight(scale, least)}${among}`;
  const bounds = `from ${formatWeight(scale, least)} to ${formatWeight(scale, most)}`;
  return `Matches: ${bounds}${among}. This profile is too large to add up several functions exactly.`;
}
