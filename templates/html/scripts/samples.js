// Applies the reader's filters to the samples, with the meaning that they have in pprof.
/* exported filterSamples, hasLabels, labelConditions, textMatcher */

/**
 * @typedef {object} Sample
 * @property {number[][]} steps For the woken side and, if it is known, the waker's: from the root.
 * @property {number} sum
 * @property {number} count
 * @property {number[]} labels
 */

/** @typedef {Record<"focus" | "ignore" | "hide" | "tagfocus" | "pid" | "tid", string>} Filters */

/** @param {string} pattern It throws if this is no regular expression. */
function textMatcher(pattern) {
  const expression = new RegExp(pattern.replace(/^\(\?i\)/, ""), pattern.startsWith("(?i)") ? "i" : "");
  return (/** @type {string} */ text) => text !== "" && expression.test(text);
}

/**
 * Whether each step's function, file or module matches. Null without a pattern.
 * @param {SampleData} table
 * @param {string} pattern
 */
function matchingSteps({ texts, steps }, pattern) {
  if (pattern === "") return null;
  const matches = texts.map(textMatcher(pattern));
  return steps.map(([, name, file, module]) => matches[name] || matches[file] || matches[module]);
}

/**
 * The parts of a label filter: a sample needs one of each list.
 * @param {string} tagfocus
 */
function labelConditions(tagfocus) {
  return tagfocus ? tagfocus.split(" && ").map((any) => any.split(" || ")) : [];
}

/**
 * A test of a sample's labels, each a key with a text or a number.
 * @param {string} tagfocus As the page writes it: a text is a pattern from `^` on, and all else a number.
 * @returns {(labels: [string, string | number][]) => boolean}
 */
function hasLabels(tagfocus) {
  const testOf = (/** @type {string} */ condition) => {
    const [, key, wanted] = condition.match(/^(.*?)=(.*)$/s) ?? [];
    const matches = wanted?.startsWith("^") ? textMatcher(wanted) : () => false;
    return (/** @type {[string, string | number]} */ [own, value]) =>
      own === key && (typeof value === "string" ? matches(value) : value === parseInt(wanted));
  };
  const tests = labelConditions(tagfocus).map((any) => any.map(testOf));
  return (labels) => tests.every((any) => any.some((test) => labels.some(test)));
}

/**
 * Whether each set of labels has what the reader picked.
 * @param {Label[]} labels
 * @param {number[][]} sets
 * @param {Filters} filters
 */
function pickedSets(labels, sets, { tagfocus, pid, tid }) {
  const ids = Object.entries({ pid, tid }).filter(([, ids]) => ids !== "");
  const conditions = [tagfocus, ...ids.map(([key, ids]) => `${key}=^(${ids.replaceAll(",", "|")})$`)];
  const isPicked = hasLabels(conditions.filter(Boolean).join(" && "));
  /** @type {[string, string | number][]} */
  const pairs = labels.map(({ key, value, number }) => [key, number ?? value]);
  return sets.map((set) => isPicked(set.map((label) => pairs[label])));
}

/**
 * @param {SampleData} table
 * @param {Label[]} labels
 * @param {Measure} measure
 * @param {Filters} filters
 * @returns {Sample[]}
 */
function filterSamples(table, labels, measure, filters) {
  const [focus, ignore, hide] = [filters.focus, filters.ignore, filters.hide].map((text) => matchingSteps(table, text));
  const isPicked = pickedSets(labels, table.labelSets, filters);
  const stackOf = (/** @type {number} */ end) => {
    const steps = [];
    for (let node = end; node > 0; node -= table.parentDistances[node - 1]) steps.push(table.nodeSteps[node - 1]);
    return steps.reverse();
  };
  return table.samples.flatMap(([node, waker, set], at) => {
    const [sum, count] = [measure.sums[at] ?? 0, measure.counts[at] ?? 0];
    if ((sum === 0 && count === 0) || !isPicked[set]) return [];
    const whole = waker === 0 ? [stackOf(node)] : [stackOf(node), stackOf(waker - 1)];
    const has = (/** @type {boolean[]} */ matches) => whole.some((steps) => steps.some((step) => matches[step]));
    if ((focus && !has(focus)) || (ignore && has(ignore))) return [];
    const steps = hide ? whole.map((stack) => stack.filter((step) => !hide[step])) : whole;
    return hide && steps.every((stack) => stack.length === 0)
      ? []
      : [{ steps, sum, count, labels: table.labelSets[set] }];
  });
}
