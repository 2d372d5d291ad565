// All that the reader has chosen is one flat object, and the whole page is drawn from it.
// Events only call `update`. A view is drawn again when a key that it has read changes.

const chosenValues = {};
const defaults = {};
const views = [];
let keysRead = new Set();
let saveState = null;

const state = new Proxy(chosenValues, {
  get(values, key) {
    keysRead.add(key);
    return key in values ? values[key] : (defaults[key] ?? null);
  },
});

// `draw` runs only while `isWanted`, which spares the figures that are out of sight.
function addView(draw, isWanted = () => true) {
  const view = { draw, isWanted, isStale: true, keys: new Set() };
  views.push(view);
  return view;
}

function drawStaleViews() {
  for (const view of views) {
    if (!view.isStale || !view.isWanted()) continue;
    [view.isStale, keysRead] = [false, new Set()];
    view.draw();
    [view.keys, keysRead] = [keysRead, new Set()];
  }
}

// `compute` as a function that works again only when a key that it has read has changed.
function remembered(compute) {
  let [value, read] = [undefined, null];
  return () => {
    // Asking the state here also tells the view being drawn what it depends on.
    if (read?.every(([key, was]) => state[key] === was)) return value;
    const outer = keysRead;
    keysRead = new Set();
    value = compute();
    const keys = [...keysRead];
    keysRead = outer;
    read = keys.map((key) => [key, state[key]]);
    return value;
  };
}

function update(changes) {
  const changed = Object.keys(changes).filter((key) => changes[key] !== state[key]);
  Object.assign(chosenValues, changes);
  saveState?.();
  for (const view of views) view.isStale ||= changed.some((key) => view.keys.has(key));
  drawStaleViews();
}

function reset(keys = Object.keys(chosenValues)) {
  update(Object.fromEntries(keys.map((key) => [key, defaults[key] ?? null])));
}

// The highlighted sample's number, or null.
const chosen = () => (state.chosen ? Number(state.chosen) : null);

// Tables turn to the sample's page and back, and cannot list only its rows when there is none.
function choose(sample, more = {}) {
  const changes = { chosen: sample === null ? "" : String(sample) };
  for (const pager of pagers) Object.assign(changes, pager.turnedTo(sample));
  for (const box of findAll(".only-chosen"))
    if (sample === null) changes[box.dataset.state] = false;
  update({ ...changes, ...more });
}

function toggleChosen(sample) {
  choose(sample === chosen() ? null : sample);
}

function valueOf(control) {
  if (control.type === "checkbox") return control.checked;
  if (!["number", "range"].includes(control.type)) return control.value;
  return Number.isNaN(control.valueAsNumber) ? null : control.valueAsNumber;
}

// A key such as "genes.query" belongs to a section, whose list then starts at its top again.
function bindControl(control) {
  const key = control.dataset.state;
  if (!(key in defaults)) defaults[key] = valueOf(control);
  const [owner, setting] = key.split(".");
  const restart = setting && setting !== "colour";
  const from = restart ? { [`${owner}.page`]: 0, [`${owner}.picked`]: null } : {};
  const onEdit = () => {
    if (valueOf(control) === state[key]) return;
    if (key === "chosen") choose(control.value ? Number(control.value) : null);
    else update({ [key]: valueOf(control), ...from });
  };
  for (const event of ["input", "change"]) control.addEventListener(event, onEdit);
  addView(() => {
    if (valueOf(control) === state[key]) return;
    if (control.type === "checkbox") control.checked = state[key];
    else control.value = state[key] ?? "";
  });
}

// So that Back finds the page as it was left.
function keepStateForReturn() {
  const key = `rdn ${location.pathname} ${find("#data").textContent.length}`;
  const [{ type }] = performance.getEntriesByType("navigation");
  try {
    if (type === "back_forward")
      Object.assign(chosenValues, JSON.parse(sessionStorage.getItem(key)));
    // At every change, since Firefox loses what is stored while the page is being left.
    const save = () => sessionStorage.setItem(key, JSON.stringify(chosenValues));
    save();
    saveState = save;
  } catch {
    // A browser may refuse storage, and the page then starts from its defaults.
  }
}
