// The series of rdn/plots/description.py as plotly's traces, and their entries in a legend.

const INK = "#39424e";
const FLAG_SYMBOLS = { ok: "circle", outlier: "x", mislabeled: "diamond" };
const FLAG_WORDS = { outlier: "outlier", mislabeled: "mislabelled" };
const KIND_SYMBOLS = {
  lines: "line-ew-open",
  rings: "circle-open",
  frames: "square-open",
  dashes: "line-ew-open",
};
const IS_CROWDED = data.names.length > 200;

// plotly reads some HTML in its labels.
const literal = (text) => text.replace(/&/g, "&amp;").replace(/</g, "&lt;").replace(/>/g, "&gt;");

// `style` has the samples' `colouring` and `flags`.
function tracesOf(plot, style) {
  const marks = plot.series.flatMap((series) => seriesTraces(series, style));
  return plot.image ? [imageTrace(plot.image), ...marks] : marks;
}

function seriesTraces(series, style) {
  const marks = indices(series.y.length);
  if (!marks.length) return [];
  if (series.colour) return [trace(series, marks, series.colour, "plain", style)];
  const { colours, groups } = style.colouring;
  const own = marks.filter((mark) => series.samples[mark] === chosen());
  const made = colours.flatMap((colour, group) => {
    const picked = marks.filter((mark) => groups[series.samples[mark]] === group);
    return picked.length
      ? [trace(series, picked, colour, own.length ? "faded" : "plain", style)]
      : [];
  });
  return own.length ? [...made, trace(series, own, "black", "chosen", style)] : made;
}

// One trace for the marks `picked` from a series, all in one colour.
function trace(series, picked, colour, emphasis, style) {
  const { kind, x, y, samples, genes, base } = series;
  const pick = (values) => picked.map((mark) => values[mark]);
  const made = { type: "scatter", hoverinfo: "skip", meta: emphasis, showlegend: false };
  made.opacity = emphasis === "faded" ? 0.45 : 1;
  let repeated = (values) => values; // from one for each mark to one for each point
  if (kind === "lines") {
    const joined = (row) => picked.flatMap((mark) => [...row(mark), null]);
    repeated = (values) => values.flatMap((each) => Array(y[0].length + 1).fill(each));
    Object.assign(made, {
      mode: "lines",
      x: joined((mark) => (Array.isArray(x[0]) ? x[mark] : x)),
      y: joined((mark) => y[mark]),
      line: { color: colour, width: emphasis === "chosen" ? 2.5 : IS_CROWDED ? 0.5 : 1.2 },
    });
  } else if (kind === "bars") {
    const starts = picked.map((mark) => base?.[mark] ?? 0);
    const lengths = picked.map((mark, index) => y[mark] - starts[index]);
    Object.assign(made, { type: "bar", x: pick(x), y: lengths, base: starts, width: series.width });
    made.marker = { color: colour, line: { width: 0 } };
  } else {
    const flags = picked.map((mark) => (kind === "flags" ? style.flags[samples[mark]] : "ok"));
    Object.assign(made, { mode: "markers", x: pick(x), y: pick(y) });
    made.marker = marker(kind, flags, colour, emphasis);
  }
  if (!samples && !genes) return made;
  const about = (mark) => {
    const name = genes ? geneTitle(genes[mark]) : data.names[samples[mark]];
    const value = samples && ["dots", "flags"].includes(kind) && y[mark] ? formatted(y[mark]) : "";
    return [name, series.notes[mark], value].filter(Boolean).map(literal).join("<br>");
  };
  return Object.assign(made, {
    hoverinfo: "text",
    hovertext: repeated(picked.map(about)),
    customdata: repeated(pick(genes ?? samples)),
    name: genes ? "genes" : "samples",
  });
}

function marker(kind, flags, color, emphasis) {
  if (kind === "specks") return { color, size: 4, opacity: 0.55 };
  if (kind in KIND_SYMBOLS)
    return { color, size: 15, symbol: KIND_SYMBOLS[kind], line: { width: 1.6 } };
  const plain = IS_CROWDED ? 4 : 8;
  return {
    color,
    opacity: 1,
    symbol: flags.map((flag) => FLAG_SYMBOLS[flag]),
    size: flags.map((flag) => (emphasis === "chosen" ? 13 : flag === "ok" ? plain : 11)),
    line: { color: "black", width: flags.map((flag) => (flag === "ok" ? 0 : 1)) },
  };
}

function imageTrace({ values, span, colours, title, cell_texts: text }) {
  return {
    type: "heatmap",
    z: values,
    zmin: span[0],
    zmax: span[1],
    colorscale: colours.map((colour, index) => [index / (colours.length - 1), colour]),
    colorbar: { title: { text: title, side: "right" }, thickness: 10, len: 0.7, outlinewidth: 0 },
    text,
    texttemplate: "%{text}",
    textfont: { size: 11, color: "black" },
    hovertemplate: "%{y}, %{x}: %{z:.2f}<extra></extra>",
    xgap: text.length ? 1 : 0,
    ygap: text.length ? 1 : 0,
  };
}

// What the colours and shapes in `plots` mean: a label, colour and symbol for each.
function legendOf(plots, style) {
  const entries = new Map();
  const add = (label, colour, symbol = "circle") =>
    label && entries.set(`${label} ${symbol}`, { label, colour, symbol });
  const all = plots.flatMap((plot) => plot.series);
  const coloured = all.find((series) => !series.colour);
  if (coloured) {
    const { labels, colours, groups } = style.colouring;
    labels.forEach((label, group) => groups.includes(group) && add(label, colours[group]));
    if (chosen() !== null) add(data.names[chosen()], "black");
  }
  for (const { kind, label, colour, y } of all) {
    if (y.flat().some(Number.isFinite)) add(label, colour, KIND_SYMBOLS[kind]);
    if (kind !== "flags") continue;
    for (const [flag, word] of Object.entries(FLAG_WORDS)) {
      if (style.flags.includes(flag)) add(word, INK, FLAG_SYMBOLS[flag]);
    }
  }
  return { title: coloured ? style.colouring.name : "", entries: [...entries.values()] };
}
