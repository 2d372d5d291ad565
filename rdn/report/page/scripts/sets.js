// The section on gene sets. Its figures are those of rdn/plots/gene_sets.py.

const [GREY, ORANGE] = ["#9aa8b8", "#e08a00"];
const geneLabel = (gene) => data.genes.symbols[gene] || data.genes.names[gene];

// A search finds a set even if another stands for its finding.
function setFilter({ contrast, finding }) {
  const { name } = currentContrast();
  const leaders = [];
  finding.forEach((number, row) => contrast[row] === name && (leaders[number] ??= row));
  const showsAll = state["gene_sets.all"] || state["gene_sets.query"];
  return (row) => contrast[row] === name && (showsAll || leaders[finding[row]] === row);
}

// The tested genes of the table's picked set, the strongest first.
function pickedSet(table) {
  const { row } = table.picked();
  if (row === undefined) return null;
  const { genes: sets, members, tested, columns } = table.part;
  const { genes, x, y } = tested[state["compare.contrast"]];
  const own = new Set(members[sets[row]]);
  const points = genes.flatMap((gene, at) => (own.has(gene) ? { gene, x: x[at], y: y[at] } : []));
  return { title: columns.set[row], points };
}

function setVolcano({ title, points }) {
  const { volcano } = currentContrast().plots;
  if (!volcano) return [];
  const plain = { kind: "specks", colour: GREY, label: "", names: [] };
  const others = volcano.series.map((series) => ({ ...series, ...plain }));
  const [genes, x, y] = ["gene", "x", "y"].map((key) => points.map((point) => point[key]));
  const names = genes.slice(0, 10).map(geneLabel);
  const own = { kind: "dots", x, y, genes, names, notes: [], colour: ORANGE, label: "in the set" };
  return [{ ...volcano, series: [...others, own], title, subject: [title, volcano.title] }];
}

function zScores(values, dropped) {
  const usual = values.filter((each, sample) => Number.isFinite(each) && !dropped.includes(sample));
  const mean = usual.reduce((sum, each) => sum + each, 0) / usual.length;
  const squares = usual.reduce((sum, each) => sum + (each - mean) ** 2, 0);
  return values.map((each) => (each - mean) / Math.sqrt(squares / (usual.length - 1)));
}

function setHeatmap({ title, points }) {
  const { heatmap, heatmap_rows: count } = data.tables.gene_sets;
  const rise = ({ x, y }) => (Math.sign(x) || 1) * y;
  const top = points.filter(({ gene }) => valuesOf(gene)).slice(0, count);
  const genes = top.sort((a, b) => rise(b) - rise(a)).map(({ gene }) => gene);
  if (!genes.length) return [];
  const { groups } = colouringOf("gene_sets.colour");
  const samples = indices(groups.length);
  const order = samples.toSorted((a, b) => groups[a] - groups[b]);
  const places = samples.map((sample) => order.indexOf(sample));
  const [frames] = heatmap.series;
  const scores = genes.map((gene) => zScores(valuesOf(gene), frames.samples));
  const [base, y] = [-0.85, -1.75].map((edge) => samples.map(() => edge));
  const series = [
    { kind: "bars", x: places, y, base, width: 1, samples, names: [], notes: [] },
    { ...frames, x: frames.samples.map((sample) => places[sample]) },
  ];
  const values = scores.map((row) => order.map((sample) => row[sample]));
  const ticks = genes.map((gene, row) => [row, geneLabel(gene)]);
  const axes = { x: { ...heatmap.x, places }, y: { ...heatmap.y, ticks } };
  return [{ ...heatmap, ...axes, series, image: { ...heatmap.image, values }, title }];
}

function setUpGeneSets() {
  const table = new Table("gene_sets", data.tables.gene_sets, {
    keeps: setFilter,
    subject: () => currentContrast().name,
  });
  const picked = remembered(() => pickedSet(table));
  addFigure("set-heatmap", () => (picked() ? setHeatmap(picked()) : []));
  addFigure(
    "set-volcano",
    () => (picked() ? setVolcano(picked()) : []),
    (gene) => {
      update({ "compare.picked": { gene } });
      showComparedGene();
    },
  );
}
