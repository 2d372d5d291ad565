// Figures: their legends, buttons and panels. Panels are drawn as they scroll into view.

const GLYPHS = {
  circle: "●",
  x: "✖",
  diamond: "◆",
  "circle-open": "○",
  "square-open": "□",
  "line-ew-open": "━",
};

// `describe` returns the panels' plots as they should be now, or none to hide the figure.
function addFigure(name, describe, onGene = null) {
  const figure = find(`#${name}`);
  const colourKey = `${figure.closest("section").id}.colour`;
  // Asked only when needed, so that a figure is not drawn again for what it does not show.
  const style = (plots) => {
    const hasFlags = plots.some(({ series }) => series.some(({ kind }) => kind === "flags"));
    return { colouring: colouringOf(colourKey), flags: hasFlags ? currentFlags() : [] };
  };
  addView(() => {
    const plots = describe();
    figure.hidden = !plots.length;
    drawLegend(find(".legend", figure), legendOf(plots, style(plots)));
  });
  findAll(".plot", figure).forEach((node, panel) => {
    const current = () => {
      const plot = describe()[panel];
      return plot && [plot, style([plot])];
    };
    addPanel(node, `${name}${panel ? panel + 1 : ""}`, current, onGene);
  });
}

function colouringOf(key) {
  if (state[key] === "contrast") return currentContrast().colouring;
  const colouring = data.colourings[state[key] ?? 0];
  if (data.cuts && colouring.name === "cluster") return currentCut().colouring;
  if (!data.cuts || colouring.name !== "flag") return colouring;
  return { ...colouring, groups: currentFlags().map((flag) => colouring.labels.indexOf(flag)) };
}

function drawLegend(node, { title, entries }) {
  const keys = entries.map(({ label, colour, symbol }) => {
    const glyph = element("i", { ariaHidden: true }, GLYPHS[symbol]);
    glyph.style.color = colour;
    return element("span", {}, glyph, label);
  });
  node.replaceChildren(title ? element("b", {}, `${title}:`) : "", ...keys);
}

// `current` returns the panel's plot and style, if it has any.
function addPanel(node, name, current, onGene) {
  const title = find("h3", node.closest("figure")).textContent;
  const zoomOut = element("button", { className: "zoom-out", hidden: true }, "Zoom out");
  const save = element(
    "button",
    { className: "save", ariaLabel: `Save ${title} as SVG` },
    "Save SVG",
  );
  node.after(element("div", { className: "tools" }, zoomOut, save));
  save.onclick = () => saveAsSvg(...current(), state[`${name}.zoom`], title, name);
  zoomOut.onclick = () => update({ [`${name}.zoom`]: null });

  const listen = () => {
    node.on("plotly_click", ({ points: [{ customdata, data: trace }] }) => {
      if (trace.name === "genes") onGene(customdata);
      if (trace.name === "samples") toggleChosen(customdata);
    });
    node.on("plotly_doubleclick", zoomOut.onclick);
    node.on("plotly_relayout", () => {
      const [x, y] = [node.layout.xaxis, node.layout.yaxis].map(({ range }) => [...range]);
      update({ [`${name}.zoom`]: { x, y, of: subjectOf(current()[0]) } });
    });
  };
  const draw = () => {
    const [shown, zoom, isNew] = [current(), state[`${name}.zoom`], !node.data];
    const size = { width: node.clientWidth, height: node.clientHeight, isStill: state.isPrinting };
    if (!shown || !size.width) return;
    const config = { displayModeBar: false, showTips: false, doubleClick: false };
    Plotly.react(node, tracesOf(...shown), layoutOf(...shown, size, zoom), config);
    zoomOut.hidden = zoom?.of !== subjectOf(shown[0]);
    if (isNew) listen();
  };

  let isInView = false;
  const view = addView(draw, () => isInView || state.isPrinting);
  const onScroll = (entries) => {
    isInView = entries.at(-1).isIntersecting;
    drawStaleViews();
  };
  new IntersectionObserver(onScroll, { rootMargin: "150px" }).observe(node);
  new ResizeObserver(() => {
    view.isStale ||= node.clientWidth !== node.layout?.width;
    drawStaleViews();
  }).observe(node);
}

// As it is zoomed, with its heading and legend, which on the page lie outside the plot.
async function saveAsSvg(plot, style, zoom, heading, name) {
  const { title, entries } = legendOf([plot], style);
  const keys = entries.map(({ label, colour, symbol }) => ({
    x: [null],
    y: [null],
    mode: "markers",
    name: literal(label),
    marker: { color: colour, symbol, size: 9, line: { width: symbol.endsWith("open") ? 1.6 : 0 } },
  }));
  const width = Math.min(
    Math.max(760, (NAME_SIZES.most + 1) * (plot.x.places?.length ?? 0) + 80),
    2400,
  );
  const height = Math.max(440, 20 * entries.length + 150);
  const layout = layoutOf(plot, style, { width, height }, zoom);
  const words = "subject" in plot ? [plot.title] : [heading, plot.title];
  layout.title.text = literal(words.filter(Boolean).join(": "));
  layout.width += keys.length ? 200 : 0;
  Object.assign(layout, { showlegend: true, legend: { title: { text: literal(title) } } });
  const figure = { data: [...tracesOf(plot, style), ...keys], layout };
  const size = { width: layout.width, height: layout.height };
  download(`${name}.svg`, await Plotly.toImage(figure, { format: "svg", ...size }));
}
