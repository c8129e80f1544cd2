// Brings the page to life. The scripts are joined into one module, this one last.
/* global all, explorer, setUpCallTree, setUpControls, setUpFilters, setUpFunctions, setUpGraphs, setUpStacks */
/* global setUpTable, setUpTimeline, view */

setUpControls();
// The other tables get their rows from the scripts.
all("table[data-sorted]:not(#explorer table, #span-table)").forEach(setUpTable);
setUpTimeline();
if (document.getElementById("flame")) {
  setUpFilters();
  setUpFunctions();
  setUpCallTree();
  setUpStacks();
}
if (document.getElementById("graphs")) setUpGraphs();
explorer.start();
view.scrollToSection();
