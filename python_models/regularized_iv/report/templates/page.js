// A short page is drawn whole. A long one draws the rest as the reader comes near it.
const DRAWN_AT_ONCE = 24;
const plots = [...document.querySelectorAll(".plot")];
const unfolded = () => plots.filter((plot) => !plot.closest("details:not([open])"));

function draw(plot) {
  if (plot.data) return;
  const { data, layout } = JSON.parse(plot.nextElementSibling.textContent);
  Plotly.newPlot(plot, data, layout, { displayModeBar: false, responsive: true });
}

const watcher = new IntersectionObserver(
  (entries) => entries.forEach((entry) => entry.isIntersecting && draw(entry.target)),
  { rootMargin: "600px" },
);
plots.forEach((plot) => watcher.observe(plot));
unfolded().slice(0, DRAWN_AT_ONCE).forEach((plot) => setTimeout(draw, 0, plot));
addEventListener("beforeprint", () => unfolded().forEach(draw));
