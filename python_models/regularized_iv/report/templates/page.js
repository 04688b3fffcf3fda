const all = (selector, root = document) => [...root.querySelectorAll(selector)];

// Charts are drawn as the reader comes near them.
const PRINT_WIDTH = 330;
const plots = all(".plot");

function draw(plot, width) {
  const { data, layout } = JSON.parse(plot.nextElementSibling.textContent);
  Plotly.newPlot(plot, data, { ...layout, width }, { displayModeBar: false, responsive: !width });
}

const watcher = new IntersectionObserver(
  (entries) => entries.forEach(({ target, isIntersecting }) => isIntersecting && !target.data && draw(target)),
  { rootMargin: "600px" },
);
plots.forEach((plot) => watcher.observe(plot));

// Paper cannot be unfolded, and the printer does not wait for a chart to follow the page's width.
let openedToPrint = [];
addEventListener("beforeprint", () => {
  openedToPrint.push(...all("details:not([open], .methods, .on-screen)"));
  openedToPrint.forEach((fold) => (fold.open = true));
  all(".methods[open] .plot").forEach((plot) => draw(plot, PRINT_WIDTH));
});
addEventListener("afterprint", () => {
  openedToPrint.splice(0).forEach((fold) => (fold.open = false));
  all(".methods[open] .plot").forEach((plot) => draw(plot));
});

all("a[href^='#methods-']").forEach((link) =>
  link.addEventListener("click", () => (document.querySelector(link.hash).open = true)),
);

// The search copies the matching rows of every list of tests, folded or not.
const MOST_FOUND = 20;
const lists = all(".listing:has(table.tests)");
const found = document.querySelector("#found");

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function matches(list, query) {
  const names = all("tbody th", list).filter((name) => name.textContent.toLowerCase().includes(query));
  if (!names.length) return [];
  // The shortest first, so that a name is not hidden behind the longer ones that contain it.
  names.sort((a, b) => a.textContent.length - b.textContent.length);
  const rows = names.slice(0, MOST_FOUND).map((name) => name.parentNode.cloneNode(true));
  const article = list.closest("article");
  const title = `${article.dataset.name}: ${list.querySelector("h3").textContent}`;
  const more = names.length - rows.length;
  return element(
    "div",
    { className: "card" },
    element("a", { href: `#${article.id}` }, title),
    element("table", {}, list.querySelector("thead").cloneNode(true), element("tbody", {}, ...rows)),
    more ? element("p", { className: "quiet" }, `${more} more match. Type more of the name.`) : "",
  );
}

document.querySelector("search").hidden = !lists.length;
document.querySelector("input").addEventListener("input", ({ target }) => {
  const query = target.value.trim().toLowerCase();
  const cards = query ? lists.flatMap((list) => matches(list, query)) : [];
  const nothing = query && !cards.length ? "No test that is listed here has that name." : "";
  found.replaceChildren(...cards, nothing);
});
