// A plot's axes, dotted lines and names as plotly's layout.

const MAX_LABELS = 12;
const LABEL_SIZE = 11;
// prettier-ignore
const LABEL_SIDES = [[1, 0], [-1, 0], [0, 1], [0, -1], [1, 1], [-1, 1], [1, -1], [-1, -1]]; // across and up
const LABEL_GAPS = [9, 22, 38, 58]; // Beyond the first, a line leads to the point.
const NAME_SIZES = { least: 6.5, most: 10 }; // along an axis of samples
const FONT = getComputedStyle(document.body).fontFamily;
const RULER = Object.assign(element("canvas").getContext("2d"), {
  font: `${LABEL_SIZE}px ${FONT}`,
});
const SWIPE_SCROLLS = matchMedia("(pointer: coarse), (max-width: 640px)");
const MARGINS = { l: 56, r: 10, t: 26, b: 28 };

const shortName = (sample) => literal(data.short_names[sample]);
const isNotable = (sample, { flags }) => sample === chosen() || (flags[sample] ?? "ok") !== "ok";

// A zoom holds until the panel shows another measure, gene, contrast or component.
const subjectOf = (plot) => [plot.x.title, plot.y.title, plot.subject].join();

// What an axis must hold, with a margin. It is not left to plotly, since names are placed by it.
function spanOf(plot, axis, more) {
  const marks = plot.series.flatMap((series) => series[axis].flat());
  const known = marks.concat(more).filter(Number.isFinite);
  if (!known.length) return null;
  const [low, high] = [Math.min, Math.max].map((end) => known.reduce((a, b) => end(a, b)));
  const margin = 0.06 * (high - low || Math.abs(high) || 1);
  return [low - margin, high + margin];
}

function layoutOf(plot, style, { width, height, isStill }, zoom) {
  const levels = Object.entries(plot.levels).map(([key, at]) =>
    key in defaults ? state[key] : at,
  );
  const [x, y] = Object.entries({ x: [], y: levels }).map(([axis, more]) => {
    const zoomed = zoom?.of === subjectOf(plot) ? zoom[axis] : null;
    return { ...plot[axis], span: zoomed ?? plot[axis].span ?? spanOf(plot, axis, more) };
  });
  const line = { color: INK, width: 1.2, dash: "dot" };
  const rule = (y) => ({ type: "line", xref: "paper", x0: 0, x1: 1, y0: y, y1: y, line });
  const grid = plot.image ? { showgrid: false, showline: false } : {};
  return {
    width,
    height,
    title: { text: literal(plot.title), font: { size: 13 }, x: 0, xref: "paper" },
    font: { family: FONT, size: 12, color: INK },
    margin: { ...MARGINS },
    xaxis: { ...axisOf(x, width, style), ...grid },
    yaxis: { ...axisOf(y), ...grid, ...(plot.image && { autorange: "reversed" }) },
    shapes: levels.filter((level) => level !== null).map(rule),
    annotations: labelsOf({ ...plot, x, y }, style, width - 70, height - (x.places ? 140 : 75)),
    showlegend: false,
    barmode: "overlay",
    hovermode: "closest",
    hoverlabel: { bgcolor: "white", bordercolor: "#c5ccd4", font: { color: INK } },
    dragmode: isStill || plot.image || SWIPE_SCROLLS.matches ? false : "zoom",
  };
}

function axisOf({ title, span, ticks, places }, width, style) {
  const made = {
    type: "linear",
    title: { text: literal(title), standoff: 8, font: { size: 12.5 } },
    automargin: true,
    zeroline: false,
    gridcolor: "#eef1f4",
    linecolor: "#c5ccd4",
    showline: true,
  };
  if (span) made.range = [...span];
  if (ticks.length) {
    made.tickvals = ticks.map(([at]) => at);
    made.ticktext = ticks.map(([, label]) => literal(label));
    made.showgrid = false;
  }
  if (!places) return made;
  const room = (width - MARGINS.l - MARGINS.r) / Math.abs(span[1] - span[0]);
  const isRoomy = room >= NAME_SIZES.least;
  const named = isRoomy ? indices(places.length) : fewNamed(places, NAME_SIZES.most / room, style);
  const name = (sample) =>
    sample === chosen() ? `<b>${shortName(sample)}</b>` : shortName(sample);
  return Object.assign(made, {
    tickmode: "array",
    tickvals: named.map((sample) => places[sample]),
    ticktext: named.map(name),
    tickangle: -90,
    tickfont: { size: Math.min(isRoomy ? room : Infinity, NAME_SIZES.most) },
    showgrid: false,
  });
}

// Where not all fit: the highlighted sample, and the flagged ones that are `gap` places apart.
function fewNamed(places, gap, style) {
  const named = chosen() === null ? [] : [chosen()];
  for (const sample of indices(places.length).filter((each) => isNotable(each, style))) {
    if (named.every((other) => Math.abs(places[other] - places[sample]) >= gap)) named.push(sample);
  }
  return named;
}

function namedPoints(plot, style) {
  return plot.series.flatMap(({ kind, x, y, names, samples }) => {
    const point = (text, mark) => ({ x: x[mark], y: y[mark], text });
    if (!samples || (kind !== "rings" && !plot.names_flagged)) return names.map(point);
    const isNamed = (sample) => kind !== "flags" || isNotable(sample, style);
    return samples.flatMap((each, mark) =>
      isNamed(each) ? point(data.short_names[each], mark) : [],
    );
  });
}

// Each name near its point, where it covers no other name and few marks. Sizes are in pixels.
function labelsOf(plot, style, width, height) {
  const scaled = (value, { span: [low, high] }, size) => ((value - low) / (high - low)) * size;
  const pixel = (x, y) => ({ left: scaled(x, plot.x, width), level: scaled(y, plot.y, height) });
  const isInside = ({ left, right = left, level }) =>
    left >= 0 && right <= width && level >= 0 && level <= height;
  const overlap = (box, { left, right = left, level }) =>
    Math.abs(level - box.level) < LABEL_SIZE + 5 && box.left < right + 4 && box.right > left - 4;
  const points = namedPoints(plot, style).filter(({ x, y }) => isInside(pixel(x, y)));
  if (!points.length) return [];
  const marks = plot.series.flatMap(({ x, y }) => y.map((each, mark) => pixel(x[mark], each)));
  const taken = points.map(({ x, y }) => pixel(x, y));
  const labels = new Map();
  for (const { x, y, text } of points) {
    const key = [x, y, text].join();
    if (labels.has(key) || labels.size === MAX_LABELS) continue;
    const [{ left, level }, half] = [pixel(x, y), RULER.measureText(text).width / 2];
    const boxAt = (gap, [across, up]) => {
      const middle = across
        ? left + across * (half + gap)
        : Math.min(Math.max(left, half), width - half);
      const box = { left: middle - half, right: middle + half, level: level + up * (gap + 8) };
      return { ...box, gap, ax: middle - left, ay: level - box.level };
    };
    const [best] = LABEL_GAPS.flatMap((gap) => LABEL_SIDES.map((side) => boxAt(gap, side)))
      .filter((box) => isInside(box) && !taken.some((other) => overlap(box, other)))
      .map((box) => ({
        ...box,
        cost: box.gap / 16 + marks.filter((mark) => overlap(box, mark)).length,
      }))
      .sort((a, b) => a.cost - b.cost);
    if (!best) continue;
    taken.push(best);
    const arrowcolor = best.gap > LABEL_GAPS[0] ? INK : "transparent";
    const leader = { ax: best.ax, ay: best.ay, arrowhead: 0, arrowwidth: 0.5, arrowcolor };
    const look = { font: { size: LABEL_SIZE }, bgcolor: "rgba(255,255,255,0.8)", borderpad: 0 };
    labels.set(key, { x, y, text: literal(text), ...leader, ...look });
  }
  return [...labels.values()];
}
