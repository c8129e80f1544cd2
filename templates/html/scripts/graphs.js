// Chooses the graph that shows. Under a filter, a file has none, and lists a function's neighbours.
/* global GraphViewer, all, data, describeCalls, explorer, filterButtons, formatWeight, make, matcher, one, view */
/* global weighMatches */
/* exported setUpGraphs */

/** @param {string} word */
function shellWord(word) {
  // The words that can hold a control character are patterns, which have an escape for it.
  const plain = word.replace(/\p{Cc}/gu, (letter) => `\\x${letter.charCodeAt(0).toString(16).padStart(2, "0")}`);
  return /^[\w.,:=/+-]+$/.test(plain) ? plain : `'${plain.replaceAll("'", "'\\''")}'`;
}

/** The function that the reader chose, or else the heaviest that the focus matches, or else of all. */
function chosenFunction() {
  const { sides, table } = explorer.figures;
  const { rows } = sides[explorer.side].totals;
  const matches = matcher(view.get("focus"));
  const focused = rows.filter(([frame]) => matches(table.names[frame])).sort((a, b) => Math.abs(b[2]) - Math.abs(a[2]));
  return rows.find(([frame]) => table.names[frame] === view.get("function")) ?? focused[0] ?? rows.at(0);
}

/** @param {string} why */
function drawNeighbours(why) {
  const { table, scale } = explorer.figures;
  const options = explorer.options();
  const words = options.map(([name, value]) => `--${name.replace("_", "-")}=${shellWord(value)}`);
  const replaced = data.ownFilters.filter((own) => options.some(([name]) => own.startsWith(`${name}=`)));
  const caveat = replaced.length > 0 ? ` It leaves out this report's own ${replaced.join(" and ")}.` : "";
  const row = chosenFunction();
  const heading = row && `${table.names[row[0]]}: ${formatWeight(scale, row[2])}`;
  const command = make("pre", { tabIndex: 0 }, [data.graphCommand, ...words, "--open"].join(" "));
  const forAuthor = make("summary", {}, `With the input and wakegraph, a command draws it.${caveat}`);
  one("#neighbours").replaceChildren(
    ...(row
      ? [
          make("p", { className: "hint" }, why),
          make("h3", { className: "name" }, heading ?? ""),
          describeCalls(row),
          make("details", { className: "hint" }, forAuthor, command),
        ]
      : [make("p", { className: "hint" }, "No stack fits these choices.")]),
  );
}

/**
 * How many boxes match, and how much of the profile does, with the functions that are not drawn.
 * @param {GraphViewer} viewer
 */
function describeGraphSearch(viewer) {
  const [found, query] = [viewer.search(), view.get("graph-find").trim()];
  const { sides, table, scale } = explorer.figures;
  const count = `${found} of ${viewer.nodes.length} boxes match`;
  if (!query || !explorer.figures.samples || scale.isMean) return query && count;
  const matches = matcher(query);
  const weight = weighMatches(
    sides[0].tree(false),
    table.names.map((name, at) => at > 0 && matches(name)),
  );
  const hint = found === 0 && weight !== 0 ? " Focus on it to see its callers and callees." : "";
  return `${count}. With the functions that are not drawn: ${formatWeight(scale, weight)}.${hint}`;
}

function setUpGraphs() {
  const viewers = all("#figures figure").map((figure) => new GraphViewer(figure));
  /** @type {GraphViewer | undefined} */
  let shown;
  /** @type {{ url: string, viewer?: GraphViewer, fault?: string }} */
  let served = { url: "" };

  const select = () => {
    shown?.highlight();
    const name = shown?.selected()?.dataset.name;
    const buttons = name ? filterButtons(name, one("#graphs")) : [];
    const parts = buttons.length > 0 ? [make("span", { className: "name" }, name ?? ""), ...buttons] : [];
    one("#box-actions").replaceChildren(...parts);
  };
  const search = () => {
    one("#graph-status").textContent = shown ? describeGraphSearch(shown) : "";
  };
  const choose = () => {
    const isOwn = data.isServed ? explorer.options().length === 0 : !explorer.isFiltered;
    const measure = data.isServed ? "" : explorer.figures.measure.id;
    const own = viewers.find(({ figure }) => figure.dataset.measure === measure);
    // A trace may have code under one weight only, as when just its CPU samples have stacks.
    for (const part of all("#graphs, nav [href='#graphs']")) part.hidden = !data.isServed && !own;
    const next = isOwn ? own : served.viewer;
    for (const figure of all("#figures figure")) figure.hidden = figure !== next?.figure;
    if (next !== shown) next?.open();
    shown = next;
    one("#neighbours").hidden = shown !== undefined || (data.isServed && served.url !== explorer.url("graph"));
    const why =
      served.fault ?? (isOwn || data.isServed ? "These stacks have no code to draw." : "This file has no graph for a filter.");
    if (!one("#neighbours").hidden) drawNeighbours(why);
    select();
    search();
  };
  const askServer = async () => {
    const url = explorer.url("graph");
    if (!data.isServed || explorer.options().length === 0 || served.url === url) return;
    try {
      const markup = await explorer.ask("graph");
      if (markup === null) return;
      served.viewer?.figure.remove();
      // The server has escaped every name in it.
      const figure = new DOMParser().parseFromString(markup, "text/html").querySelector("figure");
      served = { url, viewer: figure ? new GraphViewer(one("#figures").appendChild(figure)) : undefined };
    } catch (error) {
      served = { url, fault: `${error instanceof Error ? error.message : error}.` };
    }
    if (explorer.figures.sides.length > 0) choose();
  };

  for (const button of all("[data-zoom]")) button.onclick = () => shown?.command(button.dataset.zoom);
  // A folded graph has no size to open at.
  one("#graphs").querySelector(".fold")?.addEventListener("toggle", () => shown?.open());
  one("[name=graph-find]").addEventListener("keydown", (event) => event.key === "Enter" && shown?.centreOnNextMatch());
  view.watch(explorer.keys, askServer);
  explorer.watch(["side", "function"], choose);
  explorer.watch(["node"], select);
  explorer.watch(["graph-find"], search);
}
