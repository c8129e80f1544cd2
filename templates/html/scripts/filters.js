// The bar of the reader's choices, the table of labels, and the buttons that filter by a function.
/* global all, data, exactly, explorer, formatShare, formatValue, formatWeight, make */
/* global LINKED_SETTINGS, NO_FILTER, labelConditions, numberCell, one, setUpTable, view */
/* exported filterButtons, setFilters, setUpFilters */

/** These labels are not for the table: the first three have controls of their own. */
const UNLISTED_LABELS = ["pid", "tid", "arrow", "pprof::base"];
const MAX_LABEL_CHARS = 1000;

/**
 * What was zoomed or selected belongs to the figures that these changes replace.
 * @param {Record<string, string>} changes
 * @param {Element} [source]
 */
function setFilters(changes, source) {
  view.set({ zoom: "", node: "", scale: "", pan: "", ...changes }, source);
}

/**
 * Buttons that focus on a function, ignore it and hide it, and in a served page list it.
 * @param {string} name
 * @param {Element} section Where the reader stays.
 */
function filterButtons(name, section) {
  if (explorer.filterKeys.length === 0) return [];
  const { names, samples } = explorer.figures.table;
  const step = samples?.steps.find(([frame]) => names[frame] === name);
  const [code, file] = step && samples ? [samples.texts[step[1]], samples.texts[step[2]]] : [name, ""];
  const pattern = exactly(code !== name && file.endsWith(name) ? file : code);
  const buttons = [
    ["focus", "Focus", "Keep only the stacks through it"],
    ["ignore", "Ignore", "Drop the stacks through it"],
    ["hide", "Hide", "Take it out of the stacks"],
  ].map(([key, text, title]) => {
    const onclick = () => {
      const value = key === "focus" || !view.get(key) ? pattern : `${view.get(key)}|${pattern}`;
      setFilters({ [key]: value, function: key === "focus" ? name : "" }, section);
      one(`#filters [name=${key}]`).focus({ preventScroll: true });
    };
    return make("button", { onclick, title }, text);
  });
  const hasSides = data.measureKey === "weight" && document.getElementById("top-waker") && !view.get("weight");
  const more = [["function", pattern], ...(hasSides ? [["side", "both"]] : [])];
  const links = (data.isServed ? ["peek", "source"] : []).map((path) =>
    make("a", { className: "button", href: explorer.url(path, more) }, path),
  );
  return [...buttons, ...links];
}

/**
 * What was typed, as a pattern. The name of a Go method, such as `(*parser).next`, is none.
 * @param {string} text
 */
function asPattern(text) {
  return /\(\*[^()]+\)\./.test(text) ? exactly(text).slice(1, -1) : text;
}

/** @param {HTMLElement} element */
function setUpChoice(element) {
  const input = /** @type {HTMLInputElement | HTMLSelectElement} */ (element);
  // A server's filter is replaced by the reader's, and a file's has been applied for good.
  const own = data.ownFilters.find((filter) => data.isServed && filter.startsWith(`${input.name}=`));
  input.onchange = () => {
    const value = asPattern(input.value) || (own ? NO_FILTER : "");
    setFilters({ [input.name]: value, ...(input.name === "pid" && { tid: "" }) });
  };
  view.watch([input.name], () => {
    const value = view.get(input.name) || (own?.slice(input.name.length + 1) ?? "");
    input.value = value === NO_FILTER ? "" : value;
    if (!(input instanceof HTMLSelectElement) || input.value === value) return;
    // A link may name several threads, or a choice that this report does not have.
    if (input.name === data.measureKey) input.value = "";
    else input.append(make("option", { value, selected: true }, value.slice(0, 40)));
  });
}

/** @param {Label} label */
function shownValue({ value }) {
  return value.length > MAX_LABEL_CHARS ? `${value.slice(0, MAX_LABEL_CHARS)}…` : value;
}

/**
 * The label filter with a label added, or taken out if it is in it. Values of one key are alternatives.
 * @param {Label} label
 */
function toggleLabel({ key, filter }) {
  const conditions = labelConditions(view.get("tagfocus"));
  const ofKey = conditions.find((any) => any[0].startsWith(`${key}=`)) ?? conditions[conditions.push([]) - 1];
  if (ofKey.includes(filter)) ofKey.splice(ofKey.indexOf(filter), 1);
  else ofKey.push(filter);
  return conditions.flatMap((any) => any.join(" || ") || []).join(" && ");
}

/** Other arrows can have the same stacks as a dotted one, or as one to a callback. */
function arrowNote() {
  const ids = view.get("tagfocus").match(/^arrow=\^\((.*)\)\$$/)?.[1];
  const titles = all("#wakes [data-arrow] > title").filter((title) => title.parentElement?.dataset.arrow === ids);
  const counts = titles.map((title) => title.textContent?.split(": ").at(-1) ?? "");
  const shown = explorer.figures.sides[0].tree(false).value[0].toLocaleString("en-US");
  if (counts.length > 1) return ` These stacks serve ${counts.length} arrows.`;
  return counts.length === 1 && counts[0] !== shown ? ` The arrow itself counts ${counts[0]}.` : "";
}

function describeFilters() {
  const { sides, scale, table } = explorer.figures;
  const nameOf = (/** @type {string} */ condition) => {
    const label = table.labels.find(({ filter }) => filter === condition);
    return label ? `${label.key} ${shownValue(label)}` : condition.replace(/^arrow=.*/, "the chosen arrow");
  };
  const conditions = labelConditions(view.get("tagfocus")).map((any) => any.map(nameOf).join(" or "));
  const picked = conditions.length > 0 ? ` with ${conditions.join(" and ")}` : "";
  const left = `Stacks${picked}: ${formatWeight(scale, sides[0].tree(false).value[0])}`;
  const linked = LINKED_SETTINGS.filter((key) => data.isServed && view.get(key)).map((key) => `${key}=${view.get(key)}`);
  const given = [...data.ownFilters.filter((own) => !data.isServed || !view.get(own.split("=")[0])), ...linked];
  one("#filter-status").textContent = explorer.fault
    ? `That is not applied. ${explorer.fault}`
    : [
        explorer.isFiltered ? `${left}.${arrowNote()} What is above this bar does not follow it.` : "",
        given.length > 0 ? `Made with ${given.join(", ")}.` : "",
      ].join(" ");
  for (const thread of all("#filters [name=tid] [data-pid]")) {
    thread.hidden = ![thread.dataset.pid, ""].includes(view.get("pid"));
  }
  for (const button of all("[data-switch=side] [value=waker]")) button.textContent = explorer.words.side;
  for (const hint of all("#sides-hint")) hint.hidden = view.get("weight") === "preempted";
  one("#filter-status").classList.toggle("worse", explorer.fault !== "");
  one("#clear-filters").hidden = !explorer.isFiltered;
  for (const note of all(".cut")) note.hidden = !sides[0].tree(false).isCut;
}

function pointLinks() {
  for (const link of all("a[data-path]")) {
    const { path = "" } = link.dataset;
    link.setAttribute("href", explorer.url(path === "pprof" && explorer.side === 1 ? "pprof-of-wakers" : path));
  }
}

function setUpLabels() {
  const [section, show] = [one("#labels"), setUpTable(one("#label-table"))];
  explorer.watch([], () => {
    const { labels, table, scale } = explorer.figures;
    const listed = labels.filter(([label]) => !UNLISTED_LABELS.includes(table.labels[label].key));
    section.hidden = listed.length === 0 && view.get("tagfocus") === "";
    one(".hint", section).hidden = explorer.filterKeys.length === 0;
    const rowOf = (/** @type {Call} */ [label, amount]) => {
      const [{ key, filter }, value] = [table.labels[label], shownValue(table.labels[label])];
      const isPicked = labelConditions(view.get("tagfocus")).flat().includes(filter);
      const onclick = () => {
        setFilters({ tagfocus: toggleLabel(table.labels[label]) }, section);
        one(".table", section).focus({ preventScroll: true });
      };
      const cells = () => [
        make("td", {}, key),
        explorer.filterKeys.length === 0
          ? make("td", {}, value)
          : make("td", {}, make("button", { className: "plain name", ariaPressed: String(isPicked), onclick }, value)),
        numberCell(formatValue(scale, amount)),
        numberCell(formatShare(scale, amount), scale.isMean ? undefined : amount / scale.total),
      ];
      return { keys: [key, value, amount, amount], element: () => make("tr", {}, ...cells()) };
    };
    show(listed.map(rowOf));
  });
}

function setUpFilters() {
  all("#filters [name]").forEach(setUpChoice);
  one("#clear-filters").onclick = () => {
    setFilters(Object.fromEntries(explorer.filterKeys.map((key) => [key, ""])));
    one("#filters [name]").focus({ preventScroll: true });
  };
  explorer.watch([], describeFilters);
  explorer.watch(["side"], pointLinks);
  view.watch([data.measureKey], () => {
    const chosen = data.measureOptions.find(([id]) => id === view.get(data.measureKey))?.[0] ?? "";
    for (const panel of all("[data-overview]")) panel.hidden = panel.dataset.overview !== chosen;
  });
  setUpLabels();
}
