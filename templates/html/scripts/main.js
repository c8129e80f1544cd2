// Brings the page to life. The scripts are joined into one module, this one last.
/* global all, data, explorer, setUpCallTree, setUpControls, setUpFilters, setUpFunctions, setUpGraphs, setUpStacks */
/* global measureBars, setUpDownload, setUpTable, setUpTimeline, setUpWakeGraph, view */

setUpControls();
// The other tables get their rows from the scripts.
all("table[data-sorted]:not(#explorer table, #span-table)").forEach(setUpTable);
setUpTimeline();
if (document.getElementById("flame")) {
  setUpFilters();
  setUpDownload();
  setUpFunctions();
  setUpCallTree();
  setUpStacks();
  setUpWakeGraph();
}
if (document.getElementById("graphs")) setUpGraphs();
measureBars();
explorer.start();
// A served profile opens on its graph, as in pprof.
view.scrollToSection(data.isServed && data.measureKey === "sample_index" ? "graphs" : "");
