// The sections about genes. Each has a plot of one gene in every sample.

const MAX_MATCHES = 12;

// Each table's test of a row, from its own controls.
const GENE_FILTERS = {
  compare(columns) {
    const [{ name }, { alpha, least, sign }] = [currentContrast(), comparisonLimits()];
    // Missing values pass only where nothing is asked for.
    return (row) =>
      columns.contrast[row] === name &&
      (alpha >= 1 || columns["adj.P.Val"][row] <= alpha) &&
      (least <= 0 || Math.abs(columns.logFC[row]) >= least) &&
      (!sign || Math.sign(columns.logFC[row]) === sign);
  },
  genes({ outliers, decision }) {
    const [least, wanted] = [state["genes.minOutliers"] ?? 0, state["genes.decision"]];
    return (row) => outliers[row] >= least && (!wanted || decision[row] === wanted);
  },
  calls({ padjust, padjust_candidates: amongCandidates, zScore }) {
    const [alpha, least] = [state["calls.alpha"] ?? 1, state["calls.minZ"] ?? 0];
    const forCandidates = alpha * data.tables.calls.candidatesShare;
    return (row) =>
      (padjust[row] <= alpha || amongCandidates?.[row] <= forCandidates) &&
      Math.abs(zScore[row]) >= least;
  },
};

const currentContrast = () => data.tables.compare.contrasts[state["compare.contrast"]];

// An F-test has no change to ask anything of. That of a beta value is a difference, and no fold.
function comparisonLimits() {
  const alpha = state["compare.alpha"] ?? 1;
  if (currentContrast().kind === "F") return { alpha, least: 0, sign: 0 };
  // A fold of 0.5 is the same size as one of 2.
  const least = state["compare.minChange"] ?? Math.abs(Math.log2(state["compare.minFold"] || 1));
  return { alpha, least, sign: { up: 1, down: -1 }[state["compare.direction"]] ?? 0 };
}

// Whether none of the rows that the page had no room for can pass the filters.
function holdsAllThatPass() {
  const { omitted, omitted_p: p, omitted_change: change } = currentContrast();
  const { alpha, least } = comparisonLimits();
  return !omitted || (alpha < 1 && (p ?? 1) > alpha) || least > (change ?? Infinity);
}

// The samples in which the tables `names` list a gene, and what was expected there.
function marksOf(gene, names) {
  const marks = new Map();
  for (const name of names.filter((each) => data.tables[each]?.total)) {
    const { genes, samples, expected, columns } = data.tables[name];
    const keeps = GENE_FILTERS[name](columns);
    for (const row of indices(genes.length).filter((each) => genes[each] === gene && keeps(each))) {
      for (const sample of samples[row]) marks.set(sample, expected?.[row] ?? NaN);
    }
  }
  return marks;
}

// As rdn/plots/genes.py makes it.
function genePlot(gene, values, { groups }, marks) {
  const places = [];
  const order = indices(values.length).sort((a, b) => groups[a] - groups[b]);
  order.forEach((sample, place) => (places[sample] = place));
  const { plot } = data.genes;
  const [dots, outlying, aberrant, dashes, frames] = plot.series;
  const on = (series, samples) => {
    const [x, y] = [places, values].map((each) => samples.map((sample) => each[sample]));
    return { ...series, x, y, samples };
  };
  const marked = (isCall) =>
    order.filter((each) => marks.has(each) && Number.isFinite(marks.get(each)) === isCall);
  const series = [
    on(dots, dots.samples),
    on(outlying, marked(false)),
    on(aberrant, marked(true)),
    { ...on(dashes, marked(true)), y: marked(true).map((sample) => marks.get(sample)) },
    on(frames, frames.samples),
  ];
  return { ...plot, x: { ...plot.x, places }, series, title: geneTitle(gene), subject: gene };
}

// What was never tested has no calls, which must not read as a normal result.
function remarksOnUntested(gene) {
  const { untested, left_out: leftOut } = data.tables.calls;
  const reason = untested.reasons[untested.genes.indexOf(gene)];
  return [
    leftOut.includes(chosen()) && `${data.names[chosen()]} was not searched for aberrant values.`,
    reason && `${geneTitle(gene)} was not tested for aberrant values: ${reason}.`,
  ];
}

// `picked` returns the gene, if there is one, and any remark on it. `marking` names the tables
// whose values are ringed.
function addGeneFigure(section, picked, marking) {
  addView(() => {
    const { gene, remark } = picked();
    const remarks = [remark];
    if (marking.includes("calls") && data.tables.calls) remarks.push(...remarksOnUntested(gene));
    if (gene !== undefined && !valuesOf(gene))
      remarks.push("The page had no room for the values; rdn.figures.gene draws any gene.");
    const textContent = remarks.filter(Boolean).join(" ");
    Object.assign(find(`#${section}-absent`), { textContent, hidden: !textContent });
  });
  addFigure(`${section}-gene`, () => {
    const { gene } = picked();
    const values = gene !== undefined && valuesOf(gene);
    if (!values || !values.some(Number.isFinite)) return [];
    return [genePlot(gene, values, colouringOf(`${section}.colour`), marksOf(gene, marking))];
  });
}

function setUpGeneTable(name) {
  const table = new Table(name, data.tables[name], { keeps: GENE_FILTERS[name] });
  const picked = () => {
    const { gene } = table.picked();
    const isListed =
      gene === undefined || table.rows().some((row) => table.part.genes[row] === gene);
    return { gene, remark: !isListed && `${geneTitle(gene)} is not among these rows.` };
  };
  addGeneFigure(name, picked, [name]);
}

function ringAt([x, y], label) {
  return { kind: "rings", x: [x], y: [y], colour: INK, label, names: [] };
}

const showComparedGene = () => find("#compare-gene").scrollIntoView({ block: "nearest" });

function setUpComparison() {
  const { columns, genes } = data.tables.compare;
  const table = new Table("compare", data.tables.compare, {
    keeps: GENE_FILTERS.compare,
    subject: () => `${currentContrast().name} ${["down", "", "up"][comparisonLimits().sign + 1]}`,
    isComplete: holdsAllThatPass,
  });
  addView(() => {
    const place = Number(state["compare.contrast"]);
    findAll(".trust").forEach((node, index) => (node.hidden = index !== place));
    find("#change-filters").hidden = currentContrast().kind === "F";
    find("#compare-omitted").hidden = holdsAllThatPass();
  });
  // A gene that fails the filters still has its numbers.
  const picked = remembered(() => {
    const [{ gene, row: listed }, { name }] = [table.picked(), currentContrast()];
    if (gene === undefined) return {};
    const row =
      listed ?? genes.findIndex((each, at) => each === gene && columns.contrast[at] === name);
    if (table.rows().includes(row)) return { gene, row };
    const numbers = ["logFC", "adj.P.Val"]
      .filter((key) => Number.isFinite(columns[key][row]))
      .map((key) => ` ${table.part.headings[key]}: ${formatted(columns[key][row])}.`);
    if (columns.detected?.[row] === "False") numbers.push(" It is not detected.");
    const remark = `${geneTitle(gene)} is not among the rows below.${numbers.join("")}`;
    return { gene, row: row < 0 ? undefined : row, remark };
  });
  addGeneFigure("compare", picked, []);
  const placesOfRow = {
    volcano: (row) => [columns.logFC[row], -Math.log10(Math.max(columns["P.Value"][row], 1e-300))],
    ma: (row) => [columns.AveExpr[row], columns.logFC[row]],
    p_values: null,
  };
  for (const [name, placeOf] of Object.entries(placesOfRow)) {
    const describe = () => {
      const { name: subject, plots } = currentContrast();
      if (!plots[name]) return [];
      const isSought = placeOf && (state["compare.picked"] || state["compare.query"]);
      const { gene, row } = isSought ? picked() : {};
      const ring = row === undefined ? [] : [ringAt(placeOf(row), geneTitle(gene))];
      return [{ ...plots[name], series: [...plots[name].series, ...ring], subject }];
    };
    addFigure(name, describe, (gene) => {
      table.pickGene(gene);
      showComparedGene();
    });
  }
}

// A candidate's row shows its gene in the figure of the calls, with the patient highlighted.
function setUpCandidates() {
  const part = data.tables.candidate_results;
  const onRow = (row) => {
    const gene = part.gene_of_row[row];
    choose(part.samples[row][0], { "calls.picked": gene < 0 ? null : { gene } });
  };
  new Table("candidate_results", part, { onRow });
}

function setUpLookup() {
  const node = find("#lookup .matches");
  const picked = () => {
    const query = state["lookup.query"].trim();
    const gene = state["lookup.picked"] ?? genesNamed(query)[0];
    const { names, symbols } = data.genes;
    const hint = symbols.some(Boolean) ? "" : ` This study has only names such as ${names[0]}.`;
    const offer = genesNear(query).length ? " The buttons offer names that contain it." : hint;
    return { gene, remark: query && gene === undefined && `No gene is called ${query}.${offer}` };
  };
  addView(() => {
    const named = genesNamed(state["lookup.query"]);
    const found = named.length ? named : genesNear(state["lookup.query"]);
    const buttons = found.slice(0, MAX_MATCHES).map((gene) => {
      const onclick = () => update({ "lookup.picked": gene });
      return element("button", { value: gene, onclick }, geneTitle(gene));
    });
    const more = found.length - buttons.length;
    node.replaceChildren(...buttons, more ? `and ${thousands(more)} more` : "");
  });
  addView(() => {
    const { gene } = picked();
    for (const button of node.children) button.ariaPressed = Number(button.value) === gene;
  });
  addGeneFigure("lookup", picked, ["genes", "calls"]);
}
