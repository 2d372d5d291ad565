// The section on combined studies.

// As rdn/plots/combined.py makes it.
function forestPlot({ forest, columns }, row) {
  const [zero, intervals, dots, pooledInterval, pooled] = forest.series;
  const [changes, errors] = ["logFC", "SE"].map((kind) =>
    data.names.map((study) => columns[`${kind}.${study}`][row]),
  );
  const ends = changes.map((change, study) => [-1.96, 1.96].map((z) => change + z * errors[study]));
  const series = [
    zero,
    { ...intervals, x: ends },
    { ...dots, x: changes },
    { ...pooledInterval, x: [[columns["CI.L"][row], columns["CI.R"][row]]] },
    { ...pooled, x: [columns.logFC[row]] },
  ];
  return { ...forest, series, title: columns.gene[row], subject: row };
}

function setUpCombined() {
  const part = data.tables.combined;
  const table = new Table("combined", part);
  addFigure("forest", () => {
    const { row } = table.picked();
    return row === undefined ? [] : [forestPlot(part, row)];
  });
}
