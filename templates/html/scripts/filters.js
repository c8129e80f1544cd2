// The bar of the reader's choices, the table of labels, and the buttons that filter by a function.
/* global all, data, encodeProfile, exactly, explorer, formatShare, formatValue, formatWeight, make */
/* global numberCell, one, setUpTable, view */
/* exported filterButtons, setFilters, setUpFilters */

/** These labels are not for the table: the first two have lists of their own. */
const UNLISTED_LABELS = ["pid", "tid", "pprof::base"];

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
  const pattern = exactly(step && samples ? samples.texts[step[1]] : name);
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
  const links = (data.isServed ? ["peek", "list", "disasm"] : []).map((path) =>
    make("a", { className: "button", href: explorer.url(path, [["function", pattern]]), target: "_blank" }, path),
  );
  return [...buttons, ...links];
}

/** @param {HTMLElement} element */
function setUpChoice(element) {
  const input = /** @type {HTMLInputElement | HTMLSelectElement} */ (element);
  input.onchange = () => setFilters({ [input.name]: input.value });
  view.watch([input.name], () => {
    const value = view.get(input.name);
    input.value = value;
    if (!(input instanceof HTMLSelectElement) || input.value === value) return;
    // A link may name several threads, or a choice that this report does not have.
    if (input.name === data.measureKey) input.value = "";
    else input.append(make("option", { value, selected: true }, value.slice(0, 40)));
  });
}

function describeFilters() {
  const { sides, scale, table } = explorer.figures;
  const label = table.labels.find(({ filter }) => filter === view.get("tagfocus"));
  const picked = label ? ` with ${label.key} ${label.value}` : "";
  const left = `Stacks${picked}: ${formatWeight(scale, sides[0].tree(false).value[0])}`;
  one("#filter-status").textContent = explorer.fault
    ? `No filter is applied. ${explorer.fault}`
    : explorer.isFiltered
      ? left
      : "";
  one("#filter-status").classList.toggle("worse", explorer.fault !== "");
  one("#clear-filters").hidden = !explorer.isFiltered;
  for (const note of all(".cut")) note.hidden = !sides[0].tree(false).isCut;
  for (const link of all("a[data-path]")) link.setAttribute("href", explorer.url(link.dataset.path ?? ""));
}

function setUpLabels() {
  const [section, show] = [one("#labels"), setUpTable(one("#label-table"))];
  explorer.watch([], () => {
    const { labels, table, scale } = explorer.figures;
    const listed = labels.filter(([label]) => !UNLISTED_LABELS.includes(table.labels[label].key));
    section.hidden = listed.length === 0 && view.get("tagfocus") === "";
    one(".hint", section).hidden = explorer.filterKeys.length === 0;
    const rowOf = (/** @type {Call} */ [label, amount]) => {
      const { key, value, filter } = table.labels[label];
      const isPicked = view.get("tagfocus") === filter;
      const onclick = () => {
        setFilters({ tagfocus: isPicked ? "" : filter }, section);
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

/** The file holds the profile as it was made. Under other choices, the page writes its own. */
function setUpDownload() {
  const link = document.getElementById("download");
  if (!link || data.isServed) return;
  link.onclick = async (event) => {
    if (!explorer.figures.samples || (explorer.options().length === 0 && explorer.side === 0)) return;
    event.preventDefault();
    const plain = new Blob([encodeProfile(explorer.figures, explorer.side)]);
    const packed = await new Response(plain.stream().pipeThrough(new CompressionStream("gzip"))).blob();
    make("a", { href: URL.createObjectURL(packed), download: "profile.pb.gz" }).click();
  };
}

function setUpFilters() {
  all("#filters [name]").forEach(setUpChoice);
  one("#clear-filters").onclick = () => {
    setFilters(Object.fromEntries(explorer.filterKeys.map((key) => [key, ""])));
    one("#filters [name]").focus({ preventScroll: true });
  };
  explorer.watch([], describeFilters);
  view.watch([data.measureKey], () => {
    const chosen = data.measureOptions.find(([id]) => id === view.get(data.measureKey))?.[0] ?? "";
    for (const panel of all("[data-overview]")) panel.hidden = panel.dataset.overview !== chosen;
  });
  setUpLabels();
  setUpDownload();
}
