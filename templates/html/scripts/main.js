// Brings the page to life. The scripts are joined into one module, this one last.
/* global all, data, setUpControls, setUpFunctions, setUpGraphs, setUpStacks, setUpTable, setUpTimeline, view */

setUpControls();
all("table[data-sorted]").forEach(setUpTable);
data.sides.forEach(setUpFunctions);
setUpTimeline();
setUpGraphs();
setUpStacks();
view.scrollToSection();
