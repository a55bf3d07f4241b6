const sections = data.sections.filter((section) => section.grid);
let chosen = data.metrics.find((metric) => metric.key === "instructions") ?? data.metrics[0];

function showMetric(metric) {
  chosen = metric;
  for (const button of byId("metrics").children) button.ariaPressed = button.textContent === metric.key;
  byId("details").replaceChildren(...sections.filter((section) => section.metric === metric.key).map(cardOf));
  showCharts(metric);
}

function tileOf([label, belongs, tone]) {
  const count = everyShader.filter(belongs).length;
  return element("div", "tile", element("b", count ? tone : "", formatNumber(count)), element("span", "", label));
}

byId("files").textContent = data.files.join("  →  ");
document.title = `Shoal report: ${byId("files").textContent}`;
byId("tiles").append(...groups.map(tileOf));
// The first section says what the header and the tiles do.
for (const section of sections.slice(1).filter((each) => !each.metric)) {
  byId(/^(LOST|GAINED)/.test(section.heading) ? "lists" : "overview").append(cardOf(section));
}
byId("metrics").append(...data.metrics.map((metric) => Object.assign(element("button", "", metric.key), { onclick: () => showMetric(metric) })));
showTable();
if (chosen) showMetric(chosen);
onresize = matchMedia("(prefers-color-scheme: dark)").onchange = () => {
  drawRows();
  if (chosen) showCharts(chosen);
};
