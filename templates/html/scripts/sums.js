// Adds samples up into trees, the table of functions, and a function's callers and callees.
/* exported SummedSide, DigestedSide, sumLabels */

/** @typedef {{ sum: number, count: number }} Amount */
/** @typedef {Amount & { frames: number[], others: Stack | null }} Stack */

/** @param {Amount} amount */
const meanOrSum = ({ sum, count }) => (count === 0 ? sum : Math.trunc(sum / count));

/**
 * @template Key
 * @param {Map<Key, Amount>} amounts
 * @param {Key} key
 * @param {Amount} amount
 */
function addTo(amounts, key, { sum, count }) {
  const known = amounts.get(key);
  if (!known) amounts.set(key, { sum, count });
  else Object.assign(known, { sum: known.sum + sum, count: known.count + count });
}

/**
 * @param {Map<number, Amount>} amounts
 * @returns {Call[]}
 */
function heaviestFirst(amounts) {
  const sorted = [...amounts]
    .filter(([, { sum }]) => sum !== 0)
    .sort(([, a], [, b]) => Math.abs(b.sum) - Math.abs(a.sum));
  return sorted.map(([key, amount]) => [key, meanOrSum(amount)]);
}

/** @param {Sample[]} samples */
function sumLabels(samples) {
  /** @type {Map<number, Amount>} */
  const amounts = new Map();
  for (const sample of samples) for (const label of new Set(sample.labels)) addTo(amounts, label, sample);
  return heaviestFirst(amounts);
}

/**
 * @param {Stack[]} stacks
 * @param {boolean} inverted
 * @param {StackData} table
 * @returns {Tree}
 */
function buildTree(stacks, inverted, { names, dropsNegative }) {
  const nodes = [{ parent: 0, frame: 0, sum: 0, count: 0, width: 0, children: /** @type {number[]} */ ([]) }];
  /** @type {Map<number, number>} */
  const byPlace = new Map();
  /** @type {Map<number, Amount>} What ends at each node. Gains and losses of one stack cancel out. */
  const ends = new Map();
  for (const stack of stacks) {
    let parent = 0;
    for (const frame of inverted ? stack.frames.toReversed() : stack.frames) {
      const node = byPlace.get(parent * names.length + frame) ?? nodes.length;
      if (node === nodes.length) {
        byPlace.set(parent * names.length + frame, node);
        nodes.push({ parent, frame, sum: 0, count: 0, width: 0, children: [] });
      }
      parent = node;
    }
    addTo(ends, parent, stack);
  }
  for (const [end, { sum, count }] of ends) {
    if (sum > 0 || (sum < 0 && !dropsNegative)) Object.assign(nodes[end], { sum, count, width: Math.abs(sum) });
  }
  for (let at = nodes.length - 1; at > 0; at--) {
    const [node, parent] = [nodes[at], nodes[nodes[at].parent]];
    parent.sum += node.sum;
    parent.count += node.count;
    parent.width += node.width;
    if (node.width > 0) parent.children.push(at);
  }

  /** @type {Tree & { width: number[] }} */
  const tree = { parent: [], frame: [], value: [], width: [] };
  const waiting = [[0, 0]];
  for (let next = waiting.pop(); next; next = waiting.pop()) {
    const node = nodes[next[0]];
    const place = tree.parent.push(next[1]) - 1;
    tree.frame.push(node.frame);
    tree.value.push(meanOrSum(node));
    tree.width.push(node.width);
    const isBefore = (/** @type {number} */ a, /** @type {number} */ b) =>
      names[nodes[a].frame] < names[nodes[b].frame];
    node.children.sort((a, b) => nodes[a].width - nodes[b].width || (isBefore(a, b) ? 1 : -1));
    for (const child of node.children) waiting.push([child, place]);
  }
  return tree;
}

/** One side of the samples that pass the filters. */
class SummedSide {
  /** @type {Tree[]} */
  #trees = [];

  /**
   * @param {StackData} table
   * @param {Sample[]} samples
   * @param {number} side 0 for the woken side, 1 for the waker's.
   */
  constructor(table, samples, side) {
    const steps = table.samples?.steps ?? [];
    /** @type {(sample: Sample, side: number, others: Stack | null) => Stack | null} */
    const stackOf = ({ steps: sides, sum, count }, side, others) =>
      sides[side] ? { frames: sides[side].map((step) => steps[step][0]), sum, count, others } : null;
    this.table = table;
    this.stacks = samples.flatMap((sample) => stackOf(sample, side, stackOf(sample, 1 - side, null)) ?? []);
    /** @type {Totals} */
    this.totals = { rows: this.#rows(), omitted: 0 };
  }

  /** @returns {FunctionRow[]} */
  #rows() {
    const { names, dropsNegative, sortsByCum } = this.table;
    const rows = names.map((_, frame) => ({ frame, flat: { sum: 0, count: 0 }, cum: { sum: 0, count: 0 }, last: -1 }));
    this.stacks.forEach(({ frames, sum, count }, at) => {
      frames.forEach((frame, depth) => {
        const row = rows[frame];
        for (const amount of [row.last !== at && row.cum, depth === frames.length - 1 && row.flat]) {
          if (!amount) continue;
          amount.sum += sum;
          amount.count += count;
        }
        row.last = at;
      });
    });
    const size = (/** @type {(typeof rows)[number]} */ row) => Math.abs((sortsByCum ? row.cum : row.flat).sum);
    return rows
      .filter(({ flat, cum }) => (flat.sum !== 0 || cum.sum !== 0) && !(dropsNegative && (flat.sum || cum.sum) < 0))
      .sort((a, b) => size(b) - size(a) || (names[a.frame] < names[b.frame] ? -1 : 1))
      .map(({ frame, flat, cum }) => [frame, meanOrSum(flat), meanOrSum(cum)]);
  }

  /** @param {boolean} inverted */
  tree(inverted) {
    return (this.#trees[Number(inverted)] ??= buildTree(this.stacks, inverted, this.table));
  }

  /**
   * `others` are the innermost frames on the other side of its wakeups.
   * @param {number} frame
   * @returns {(Calls & { others?: Call[] }) | undefined}
   */
  calls(frame) {
    const [callers, callees, others] = [new Map(), new Map(), new Map()];
    for (const stack of this.stacks.filter(({ frames }) => frames.includes(frame))) {
      const beside = (/** @type {number} */ step) =>
        new Set(stack.frames.filter((other, at) => other !== frame && stack.frames[at - step] === frame));
      for (const caller of beside(-1)) addTo(callers, caller, stack);
      for (const callee of beside(1)) addTo(callees, callee, stack);
      if (stack.others?.frames.length) addTo(others, stack.others.frames.at(-1), stack);
    }
    const lists = { callers: heaviestFirst(callers), callees: heaviestFirst(callees), others: heaviestFirst(others) };
    return { ...lists, omitted: [0, 0] };
  }

  /**
   * The other side of the wakeups whose stacks start with these frames.
   * @param {number[]} path
   * @param {boolean} inverted
   * @returns {Tree | null}
   */
  otherSide(path, inverted) {
    const passes = (/** @type {Stack} */ { frames }) =>
      path.every((frame, depth) => frames[inverted ? frames.length - 1 - depth : depth] === frame);
    const others = this.stacks.filter(passes).flatMap((stack) => stack.others ?? []);
    return buildTree(others, inverted, this.table);
  }
}

/** The same of a profile whose samples the page cannot hold. */
class DigestedSide {
  /** @param {Digest} digest */
  constructor(digest) {
    this.digest = digest;
    this.totals = digest.totals;
  }

  /** @param {boolean} inverted */
  tree(inverted) {
    return this.digest.trees[Number(inverted)];
  }

  /**
   * @param {number} frame
   * @returns {(Calls & { others?: Call[] }) | undefined}
   */
  calls(frame) {
    return this.digest.calls[frame];
  }

  otherSide() {
    return null;
  }
}
