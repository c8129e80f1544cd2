// The figures under the reader's choices. A file computes them, and a served page asks for them.
/* global DigestedSide, SummedSide, data, filterSamples, sumLabels, view */
/* exported LINKED_SETTINGS, NO_FILTER, explorer */

const PAGE_FILTERS = /** @type {const} */ (["focus", "ignore", "hide", "tagfocus", "pid", "tid"]);
const SERVER_FILTERS = ["show", "show_from", "prune_from", "tagignore"];
/** pprof's addresses can set these, which have no control. */
const LINKED_SETTINGS = `nodefraction edgefraction trim tagshow taghide mean unit noinlines showcolumns call_tree
  drop_negative relative_percentages`.split(/\s+/);
const SERVER_SETTINGS = ["nodecount", "granularity", ...LINKED_SETTINGS];
/** The value that turns off a filter of the server's own. The empty one would leave it as it was started. */
const NO_FILTER = " ";
const FIRST_MEASURE = data.stacks.measures[0];
/** The keys of the view that wakegraph has other names for. */
const OPTION_NAMES = new Map(Object.entries({ pid: "process", tid: "thread" }));

/**
 * @typedef {object} Figures
 * @property {StackData} table
 * @property {Measure} measure
 * @property {Scale} scale
 * @property {(SummedSide | DigestedSide)[]} sides
 * @property {Sample[] | null} samples
 * @property {Call[]} labels
 */

/**
 * @param {StackData} table
 * @param {Partial<Filters>} chosen
 * @returns {Figures}
 */
function computeFigures(table, chosen = {}) {
  const measure = table.measures.find(({ id }) => id === view.get(data.measureKey)) ?? table.measures[0];
  const known = { table, measure, scale: measure.scale };
  if (!table.samples) {
    const sides = measure.digests.map((digest) => new DigestedSide(digest));
    return { ...known, sides, samples: null, labels: measure.labels };
  }
  const filters = { focus: "", ignore: "", hide: "", tagfocus: "", pid: "", tid: "", ...chosen };
  const samples = filterSamples(table.samples, table.labels, measure, filters);
  const sides = [0, 1].map((side) => new SummedSide(table, samples, side));
  const scale = table.hasRelativeShares ? { ...measure.scale, total: totalOf(table, samples) } : measure.scale;
  return { ...known, scale, sides, samples, labels: sumLabels(samples) };
}

/**
 * What shares are of, as in pprof: the sizes of the base's samples, or without a base of all.
 * @param {StackData} table
 * @param {Sample[]} samples
 */
function totalOf(table, samples) {
  const size = (/** @type {Sample[]} */ some) => some.reduce((total, { sum }) => total + Math.abs(sum), 0);
  const base = samples.filter(({ labels }) => labels.some((label) => table.labels[label].key === "pprof::base"));
  return size(base) || size(samples);
}

const explorer = new (class {
  /** The keys of the view that leave samples or frames out. */
  filterKeys = data.isServed ? [...PAGE_FILTERS, ...SERVER_FILTERS] : data.stacks.samples ? [...PAGE_FILTERS] : [];
  /** All that the figures depend on. */
  keys = [data.measureKey, ...this.filterKeys, ...(data.isServed ? SERVER_SETTINGS : [])];
  /** @type {Figures} */
  figures = {
    table: data.stacks,
    measure: FIRST_MEASURE,
    scale: FIRST_MEASURE.scale,
    sides: [],
    samples: null,
    labels: [],
  };
  /** Why the figures are not those that were asked for. */
  fault = "";
  /** @type {{ keys: string[], draw: () => void }[]} */
  #watchers = [];
  #isReady = false;

  get isFiltered() {
    return this.filterKeys.some((key) => view.get(key) !== "");
  }

  /** The side that the reader chose, if there is such a side. */
  get side() {
    return view.get("side") === "waker" && this.figures.sides[1] && document.getElementById("top-waker") ? 1 : 0;
  }

  /** What the other side is to the threads. Those that were preempted were not woken by it. */
  get words() {
    return view.get("weight") === "preempted"
      ? { side: "Had its CPU", by: "Preempted by", does: "preempts" }
      : { side: "Waker", by: "Woken by", does: "wakes" };
  }

  get isInverted() {
    return (view.get("direction") === "flipped") !== this.figures.table.startsInverted;
  }

  /** The reader's choices, as wakegraph names its options. */
  options() {
    const measure = data.measureOptions.find(([id]) => id === view.get(data.measureKey))?.[1];
    const others = this.keys.slice(1).map((key) => [OPTION_NAMES.get(key) ?? key, view.get(key)]);
    const chosen = others.filter(([, value]) => value !== "");
    return [...(measure ? [measure] : []), ...chosen.map(([name, value]) => [name, value === NO_FILTER ? "" : value])];
  }

  /**
   * @param {string} path
   * @param {string[][]} more
   */
  url(path, more = []) {
    return `${path}?${new URLSearchParams([...this.options(), ...more])}`;
  }

  /**
   * The server's answer, or null if the reader has chosen otherwise since.
   * @param {string} path
   */
  async ask(path) {
    const url = this.url(path);
    const response = await fetch(url).catch(() => Promise.reject(new Error("The server does not answer.")));
    const text = await response.text();
    if (url !== this.url(path)) return null;
    if (!response.ok) throw new Error(text);
    return text;
  }

  /**
   * Calls `draw` whenever the figures or one of these keys have changed.
   * @param {string[]} keys
   * @param {() => void} draw
   */
  watch(keys, draw) {
    this.#watchers.push({ keys, draw });
  }

  start() {
    view.watch(this.keys, () => this.#update());
    let isStarted = false;
    for (const { keys, draw } of this.#watchers) view.watch(keys, () => isStarted && this.#isReady && draw());
    isStarted = true;
  }

  async #update() {
    try {
      if (!data.isServed) {
        const filters = Object.fromEntries(this.filterKeys.map((key) => [key, view.get(key)]));
        this.figures = computeFigures(data.stacks, filters);
      } else if (this.options().length === 0) {
        this.figures = computeFigures(data.stacks);
      } else {
        document.body.ariaBusy = "true";
        const answer = await this.ask("data");
        if (answer === null) return;
        this.figures = computeFigures(JSON.parse(answer));
      }
      this.fault = "";
    } catch (error) {
      this.fault = error instanceof Error ? error.message : String(error);
      if (this.figures.sides.length === 0) this.figures = computeFigures(data.stacks);
    }
    document.body.ariaBusy = null;
    this.#isReady = true;
    for (const { draw } of this.#watchers) draw();
  }
})();
