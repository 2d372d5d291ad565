// Finding what the reader typed among names and texts.

const wordsOf = (cell) => cell.toLowerCase().split(/\s*(?:[,;|]|\/\/\/)\s*/);
const GENE_NAMES = [data.genes.names, data.genes.symbols, data.genes.entrez];
const wantedBy = (query) =>
  query
    .trim()
    .toLowerCase()
    .replace(/^"(.*)"$/, "$1");

// A test of whether a text is the name that was typed, or lists it.
function nameTest(query) {
  const wanted = wantedBy(query);
  return (cell = "") => {
    const text = cell.toLowerCase();
    return wanted && text.includes(wanted) && (text === wanted || wordsOf(text).includes(wanted));
  };
}

function partTest(query) {
  const part = wantedBy(query).replace(/\*$/, "");
  return (cell = "") => cell.toLowerCase().includes(part);
}

// A whole name in one of the lists of `names` finds that name alone, so P1 is not P10 and male is
// not female; so does a query in quotes. All else is found anywhere in a text.
function isWholeName(query, names) {
  const isNamed = nameTest(query);
  return /^".*"$/.test(query.trim()) || names.some((list) => list.some((each) => isNamed(each)));
}

// The genes of exactly that id, symbol or Entrez id. A symbol's representative probe set is first.
function genesNamed(query) {
  if (!wantedBy(query)) return [];
  const [isNamed, first] = [nameTest(query), new Set(data.genes.preferred)];
  return indices(data.genes.names.length)
    .filter((gene) => GENE_NAMES.some((list) => isNamed(list[gene])))
    .sort((a, b) => first.has(b) - first.has(a));
}

// The genes whose symbol or id contains the query. The shortest of those are the nearest.
function genesNear(query) {
  if (!wantedBy(query)) return [];
  const [has, { names, symbols }] = [partTest(query), data.genes];
  const nearName = (gene) => (has(symbols[gene]) ? symbols[gene] : names[gene]) ?? "";
  return indices(names.length)
    .filter((gene) => has(nearName(gene)))
    .sort((a, b) => nearName(a).length - nearName(b).length);
}

function geneTitle(gene) {
  const [name, symbol] = [data.genes.names[gene], data.genes.symbols[gene]];
  return symbol && symbol !== name ? `${symbol} (${name})` : name;
}
