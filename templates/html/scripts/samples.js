// Applies the reader's filters to the samples, with the meaning that they have in pprof.
/* exported filterSamples */

/**
 * @typedef {object} Sample
 * @property {number[][]} steps For the woken side and, if it is known, the waker's: from the root.
 * @property {number} sum
 * @property {number} count
 * @property {number[]} labels
 */

/** @typedef {Record<"focus" | "ignore" | "hide" | "tagfocus" | "pid" | "tid", string>} Filters */

/**
 * Whether each step's function, file or module matches. Null without a pattern.
 * @param {SampleData} table
 * @param {string} pattern It throws if this is no regular expression.
 */
function matchingSteps({ texts, steps }, pattern) {
  if (pattern === "") return null;
  const expression = new RegExp(pattern.replace(/^\(\?i\)/, ""), pattern.startsWith("(?i)") ? "i" : "");
  const matches = texts.map((text) => text !== "" && expression.test(text));
  return steps.map(([, name, file, module]) => matches[name] || matches[file] || matches[module]);
}

/**
 * Whether each set of labels has what the reader picked.
 * @param {Label[]} labels
 * @param {number[][]} sets
 * @param {Filters} filters
 */
function pickedSets(labels, sets, filters) {
  /** @type {((label: Label) => boolean)[]} */
  const tests = filters.tagfocus ? [(label) => label.filter === filters.tagfocus] : [];
  for (const key of /** @type {const} */ (["pid", "tid"])) {
    const ids = new Set(filters[key].split(","));
    if (filters[key]) tests.push((label) => label.key === key && ids.has(label.value));
  }
  return sets.map((set) => tests.every((test) => set.some((label) => test(labels[label]))));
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
