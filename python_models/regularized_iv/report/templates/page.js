// Draws one plot at a time, so that a long page can be read while the rest is drawn.
async function draw(part) {
  for (const plot of part.querySelectorAll(".plot")) {
    if (plot.data || plot.closest("details:not([open])")) continue;
    const { data, layout } = JSON.parse(plot.nextElementSibling.textContent);
    await Plotly.newPlot(plot, data, layout, { displayModeBar: false, responsive: true });
    await new Promise((resume) => setTimeout(resume));
  }
}

for (const folded of document.querySelectorAll("details")) {
  folded.addEventListener("toggle", () => draw(folded));
}
draw(document);
