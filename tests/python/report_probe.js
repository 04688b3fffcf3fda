// Uses the report as a reader would, and logs what it shows as one line of the console.
setTimeout(() => {
  const box = (node) => node.getBoundingClientRect();
  const width = document.documentElement.clientWidth;
  const isFolded = all(".methods").every((fold) => !fold.open);
  document.querySelector("a[href='#methods-1']").click();

  const input = document.querySelector("input");
  input.value = "NEW-249";
  input.dispatchEvent(new Event("input"));

  if (window.name === "print") dispatchEvent(new Event("beforeprint"));
  else {
    all("details:not(.methods)").forEach((fold) => (fold.open = true));
    all(".methods[open] .plot").forEach((plot) => draw(plot));
  }

  // Measured at once, since a printer does not wait.
  const drawn = all(".methods[open] .plot");
  const frames = drawn.map((plot) => box(plot.querySelector("svg")));
  const overlap = (a, b) => a.left < b.right - 1 && b.left < a.right - 1 && a.top < b.bottom - 1 && b.top < a.bottom - 1;
  const inside = (a, b) => a.left >= b.left - 1 && a.right <= b.right + 1 && a.top >= b.top - 1 && a.bottom <= b.bottom + 1;
  const cells = all("article tbody :is(th, td):not(:empty), .methods[open] tbody td:not(:empty)");
  const scatter = drawn.find((plot) => plot.data[0].marker?.opacity);
  const points = all(".point", scatter).filter((point) => inside(box(point), box(scatter.parentNode)));
  const shown = {
    isFolded,
    width,
    overflow: document.documentElement.scrollWidth - width,
    hiddenCells: cells.filter(
      (cell) => !cell.closest(".on-screen:not([open])") &&
        (!cell.checkVisibility() || box(cell).right > width || cell.scrollWidth > cell.clientWidth),
    ).length,
    charts: drawn.length,
    overlaps: frames.filter((a, at) => frames.slice(at + 1).some((b) => overlap(a, b))).length,
    spilled: drawn.filter((plot, at) => !inside(frames[at], box(plot.parentNode))).length,
    points: points.length,
    ticks: all(".xtick", drawn.find((plot) => plot.layout.xaxis.ticktext)).map((tick) => tick.textContent),
    found: all("#found tbody th").map((name) => name.textContent),
    requests: performance.getEntriesByType("resource").length,
    images: document.images.length,
    heading: document.querySelector("h2").textContent,
  };
  Plotly.Fx.hover(scatter, [{ curveNumber: 0, pointNumber: 0 }]);
  shown.hover = scatter.querySelector(".hovertext").textContent;
  console.log("PROBE " + encodeURIComponent(JSON.stringify(shown)));
});
