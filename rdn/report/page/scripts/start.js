// The controls that span the page, and setting up the sections that it has.

function setUpHighlight() {
  const banner = find("#chosen-verdict");
  data.names.forEach((name, sample) => find("#chosen").add(new Option(name, sample)));
  find("button", banner).onclick = () => choose(null);
  // Esc belongs first to a search box, which it clears, or to an enlarged image, which it closes.
  document.addEventListener("keydown", ({ key, target }) => {
    if (key === "Escape" && !target.closest("[type=search], dialog")) choose(null);
  });
  addView(() => {
    const verdict = verdictOf(chosen(), "verdict");
    banner.hidden = !verdict;
    const name = element("b", {}, data.names[chosen()]);
    if (verdict) find("p", banner).replaceChildren(name, `: ${verdict}`);
    for (const box of findAll(".only-chosen")) box.disabled = chosen() === null;
  });
}

// First among the views, since the figures take their width from the layout that it sets.
function setUpPrinting() {
  // Not by a media query, which Chromium turns off and on again after it has counted the sheets.
  addEventListener("beforeprint", () => update({ isPrinting: true }));
  addEventListener("afterprint", () => update({ isPrinting: false }));
  addView(() => {
    document.documentElement.classList.toggle("printing", Boolean(state.isPrinting));
    if (state.isPrinting) findAll("details").forEach((notes) => (notes.open = true));
  });
}

function start() {
  const { tables } = data;
  setUpPrinting();
  setUpHighlight();
  if (tables.verdicts) setUpVerdicts();
  if (data.measures.length) setUpMeasures();
  if (data.gallery) setUpGallery();
  if (tables.samples) setUpSamples();
  if (tables.compare) setUpComparison();
  if (tables.gene_sets) setUpGeneSets();
  if (tables.combined) setUpCombined();
  for (const name of ["genes", "calls"]) if (tables[name]?.total) setUpGeneTable(name);
  if (tables.shared_states) new Table("shared_states", tables.shared_states);
  if (tables.candidate_results) setUpCandidates();
  if (find("#lookup")) setUpLookup();
  for (const name in data.plots) if (name !== "dendrogram") addFigure(name, () => data.plots[name]);
  findAll("[data-state]").forEach(bindControl);
  keepStateForReturn();
  drawStaleViews();
}

start();
