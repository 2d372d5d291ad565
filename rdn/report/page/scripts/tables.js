// Tables that page, search, sort and export.

const BADGED = ["action", "flag", "decision", "status"];
const PROSE = ["verdict", "beyond_limits", "warning", "reason", "samples", "up", "down"];
const OF_SAMPLES = ["verdicts", "qc", "samples"];
// A table of genes that would fill more than some 20 sheets is printed as its top rows alone.
const [MAX_PRINTED_ROWS, TOP_ROWS] = [1000, 50];
// The rules of rdn/io/tables/write.py: what a spreadsheet would run, and what needs quotes.
const FORMULA = /^\s*([=@]|[+-].*[(|!])/s;
const NEEDS_QUOTES = /[\t\r\n"]/;

const spaced = (list) => list.replaceAll(",", ", ");
const yesOrNo = (cell) => ({ True: "yes", False: "no" })[cell];
// How the cells of some columns read on the page.
const WORDINGS = {
  detected: yesOrNo,
  holds: yesOrNo,
  probes_agree(cell) {
    const answers = cell.split(",");
    const agreeing = answers.filter((answer) => answer === "yes");
    return answers.length > 1 ? `in ${agreeing.length} of ${answers.length}` : cell;
  },
  samples: spaced,
  genes: spaced,
  up: spaced,
  down: spaced,
};

const pagers = [];
const badge = (word) => element("span", { className: `badge ${word}` }, FLAG_WORDS[word] ?? word);

function exportedCell(value) {
  if (typeof value === "number") {
    return { NaN: "", Infinity: "inf", "-Infinity": "-inf" }[value] ?? String(value);
  }
  const text = FORMULA.test(value) ? `'${value}` : value;
  return NEEDS_QUOTES.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

class Pager {
  // `placeOf` gives a sample's place in the list, if the list is to follow the highlight.
  constructor(node, name, { size, noun, isOfGenes = false, placeOf = () => -1 }) {
    Object.assign(this, { node, size, noun, isOfGenes, placeOf });
    Object.assign(this, { key: `${name}.page`, earlierKey: `${name}.earlierPage` });
    pagers.push(this);
    const turn = (step) => () =>
      update({ [this.key]: this.page + step, [this.earlierKey]: null, [`${name}.picked`]: null });
    find(".previous", node).onclick = turn(-1);
    find(".next", node).onclick = turn(1);
  }

  // To the sample's page, or without one back to the page that the reader had open.
  turnedTo(sample) {
    const earlier = state[this.earlierKey] ?? state[this.key] ?? 0;
    if (sample === null) return { [this.key]: earlier, [this.earlierKey]: null };
    const place = this.placeOf(sample);
    if (place < 0) return {};
    return { [this.key]: Math.floor(place / this.size), [this.earlierKey]: earlier };
  }

  lastPage(items) {
    return Math.max(Math.ceil(items.length / this.size) - 1, 0);
  }

  onPage(items) {
    const start = Math.min(state[this.key] ?? 0, this.lastPage(items)) * this.size;
    return items.slice(start, start + this.size);
  }

  // Returns the items to show. Paper has no Next, so it gets them all.
  draw(items) {
    const last = this.lastPage(items);
    this.page = Math.min(state[this.key] ?? 0, last);
    const start = state.isPrinting ? 0 : this.page * this.size;
    const printed = this.isOfGenes && items.length > MAX_PRINTED_ROWS ? TOP_ROWS : Infinity;
    const shown = state.isPrinting ? items.slice(0, printed) : this.onPage(items);
    const range = `${thousands(start + 1)}–${thousands(start + shown.length)} of `;
    const part = shown.length < items.length ? range : "";
    find(".count", this.node).textContent = part + counted(items.length, this.noun);
    Object.assign(find(".previous", this.node), { hidden: !last, disabled: this.page === 0 });
    Object.assign(find(".next", this.node), { hidden: !last, disabled: this.page === last });
    return shown;
  }
}

class Table {
  // `keeps(columns)` returns the test of a row that the table's own controls make, and `columns()`
  // the columns that follow from the state. `onRow` answers a click; by default, a row of a table
  // with `genes` picks its gene, and any other row highlights its sample. `subject()` is
  // for the name of an export, and `isComplete()` says whether the page has all rows that pass.
  constructor(name, part, options = {}) {
    const { keeps = () => () => true, columns = () => ({}), onRow, sort, size = 10 } = options;
    const { subject = () => "selected", isComplete = () => true } = options;
    Object.assign(this, { name, part, keeps, subject, isComplete, node: find(`#${name}-table`) });
    const pickRow = (row) => update({ [`${name}.picked`]: { row, gene: part.genes[row] } });
    this.onRow =
      onRow ?? (part.genes ? pickRow : (row) => toggleChosen(part.samples[row][0] ?? null));
    this.columns = () => ({ ...part.columns, ...columns() });
    this.search = remembered(() => this.readQuery());
    this.rows = remembered(() => this.findRows());
    defaults[`${name}.sort`] = sort;
    const placeOf = (sample) => this.rows().findIndex((row) => part.samples[row][0] === sample);
    const kind = part.genes ? { isOfGenes: true } : { placeOf };
    this.pager = new Pager(find(".pager", this.node), name, { size, noun: "row", ...kind });
    find(".export", this.node).onclick = () => this.export();
    for (const button of findAll("[data-copies]", this.node)) {
      button.onclick = () => this.copyNames(button);
    }
    addView(() => this.draw());
  }

  // The search's test of a row, and whether it only finds names that are near to what was asked.
  readQuery() {
    const { name, part } = this;
    const query = state[`${name}.query`].trim();
    if (!query) return { isFound: () => true };
    const columns = this.columns();
    const texts = Object.keys(part.headings).filter((each) => typeof columns[each][0] === "string");
    const labels = texts.filter((each) => !PROSE.includes(each)).map((each) => columns[each]);
    // A sample or gene without a row must not find those whose names begin with its own.
    const known = [data.names, ...labels, ...(OF_SAMPLES.includes(name) ? [] : GENE_NAMES)];
    const isWhole = isWholeName(query, known);
    const matches = (isWhole ? nameTest : partTest)(query);
    const genes = new Set(part.lists_genes ? genesNamed(query) : []);
    return {
      isFound: (row) =>
        genes.has(part.genes?.[row]) || texts.some((each) => matches(columns[each][row])),
      isNear: part.lists_genes && !isWhole && !query.endsWith("*"),
    };
  }

  // Those that pass the controls and the search, in the order shown.
  findRows() {
    const { name, part } = this;
    const columns = this.columns();
    const [keeps, { isFound }] = [this.keeps(columns), this.search()];
    const only = state[`${name}.onlyChosen`] ? chosen() : null;
    const rows = indices((part.genes ?? part.samples).length).filter(
      (row) => keeps(row) && (only === null || part.samples[row].includes(only)) && isFound(row),
    );
    const sort = state[`${name}.sort`];
    if (!sort) return rows;
    const cells = columns[sort.column];
    const words = new Intl.Collator("en", { numeric: true });
    const isEmpty = (row) => cells[row] === "" || Number.isNaN(cells[row]);
    const compare = (a, b) => (typeof a === "string" ? words.compare(a, b) : a - b || 0);
    return rows.sort((a, b) => isEmpty(a) - isEmpty(b) || sort.sign * compare(cells[a], cells[b]));
  }

  // The gene that the reader picked, or else the first on the page. A gene may have no row.
  picked() {
    const onPage = this.pager.onPage(this.rows());
    const picked = state[`${this.name}.picked`];
    if (picked && (picked.row === undefined || onPage.includes(picked.row))) return picked;
    if (this.search().isNear) return {};
    if (onPage.length) return { row: onPage[0], gene: this.part.genes[onPage[0]] };
    return { gene: genesNamed(state[`${this.name}.query`])[0] };
  }

  // With the page turned to its row, if it has one.
  pickGene(gene) {
    const rows = this.rows();
    const place = rows.findIndex((row) => this.part.genes[row] === gene);
    const page = place < 0 ? {} : { [this.pager.key]: Math.floor(place / this.pager.size) };
    update({ [`${this.name}.picked`]: { gene, row: rows[place] }, ...page });
  }

  draw() {
    const [rows, columns] = [this.rows(), this.columns()];
    const isFilled = (name) =>
      !rows.length || rows.some((row) => !Number.isNaN(columns[name][row]));
    const names = Object.keys(this.part.headings).filter(isFilled);
    const picked = this.part.genes && this.picked().row;
    const focused = this.node.contains(document.activeElement) && document.activeElement.name;
    const headings = names.map((name) => this.heading(name, columns[name]));
    const lines = this.pager
      .draw(rows)
      .map((row) => this.line(row, names, columns, row === picked));
    find("thead", this.node).replaceChildren(element("tr", {}, ...headings));
    find("tbody", this.node).replaceChildren(...lines);
    find(".empty", this.node).hidden = rows.length > 0;
    const offer = rows.length ? " These rows only contain that." : "";
    const near = `Nothing is called ${state[`${this.name}.query`]}.${offer}`;
    Object.assign(find(".near", this.node), { textContent: near, hidden: !this.search().isNear });
    for (const button of findAll(".take button", this.node)) button.disabled = !this.isComplete();
    if (focused)
      findAll("button", this.node)
        .find(({ name }) => name === focused)
        ?.focus();
  }

  heading(column, cells) {
    const sort = state[`${this.name}.sort`];
    const sign = sort?.column === column ? sort.sign : 0;
    const onclick = () =>
      update({
        [`${this.name}.sort`]: { column, sign: -sign || 1 },
        [`${this.name}.picked`]: null,
        [this.pager.key]: 0,
      });
    const className = typeof cells[0] === "number" ? "number" : "";
    const ariaSort = ["descending", "none", "ascending"][sign + 1];
    const words = this.part.headings[column];
    // A browser repeats a heading on each sheet, but leaves out its buttons.
    const content = state.isPrinting ? words : element("button", { name: `sort ${column}` }, words);
    return element("th", { className, ariaSort, onclick }, content);
  }

  line(row, names, columns, isPicked) {
    const cells = names.map((name, place) => {
      const value = columns[name][row];
      const isNumber = typeof value === "number";
      const text = isNumber ? formatted(value) : (WORDINGS[name]?.(value) ?? value);
      const kind = PROSE.includes(name) ? "prose" : text.length <= 12 ? "short" : "";
      const className = isNumber ? "number" : kind;
      const inner = place
        ? element("div", {}, text)
        : element("button", { name: `row ${row}` }, text);
      const content = BADGED.includes(name) ? badge(text) : inner;
      return element("td", { className }, content);
    });
    const line = element("tr", { onclick: () => this.onRow(row) }, ...cells);
    line.classList.toggle("chosen", Boolean(this.part.samples?.[row].includes(chosen())));
    line.classList.toggle("picked", isPicked);
    return line;
  }

  // Each name once, on a line of its own. A probe set of several genes gives them all.
  copyNames(button) {
    const { copies, noun } = button.dataset;
    const { genes, columns } = this.part;
    const [ids] = Object.values(columns);
    const namesIn = (row) =>
      copies === "ids" ? ids[row] : data.genes[copies][genes[row]].split(/\s*\/\/\/\s*/);
    const names = [...new Set(this.rows().flatMap(namesIn))].filter(Boolean);
    const lines = names.map((name) => `${exportedCell(name)}\n`);
    copy(button, lines.join(""), `Copied ${counted(names.length, noun)}`);
  }

  export() {
    const columns = this.columns();
    const cells = Object.values(columns);
    const lines = [
      Object.keys(columns),
      ...this.rows().map((row) => cells.map((each) => each[row])),
    ];
    const text = lines.map((line) => `${line.map(exportedCell).join("\t")}\n`);
    const href = URL.createObjectURL(new Blob(text, { type: "text/tab-separated-values" }));
    const subject = this.subject().match(/[\p{L}\p{N}.+-]+/gu) ?? [];
    download(`${[this.name, ...subject].join("_").slice(0, 120)}.tsv`, href);
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }
}
