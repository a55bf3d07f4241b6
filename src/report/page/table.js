const ROW_HEIGHT = 30;
/** Browsers limit an element's height, so past this a pixel of scrolling moves more than a pixel of rows. */
const MAX_EXTENT = 8e6;

function metricCell(metric, shader) {
  const [value, percent] = [metric.values.at(-1)[shader], change(metric, shader)];
  const cell = element("td", "number", value === null ? "" : formatNumber(value));
  if (percent) {
    cell.append(element("small", verdict(metric, percent), formatChange(percent)));
    cell.title = `before: ${formatNumber(metric.values[0][shader])}`;
  }
  return cell;
}

function textColumn(heading, width, text, className) {
  const cell = (shader) => Object.assign(element("td", className(shader), text(shader)), { title: text(shader) });
  return { heading, width, cell, keys: [text] };
}

const statusText = (shader) => [...new Set(data.statuses.map((run) => run[shader]))].join(" → ");
const longestName = data.names.reduce((longest, name) => Math.max(longest, name.length), 16);
/** Wide enough for the longest number beside the longest change. */
function metricWidth(metric) {
  const [, largest] = extent(metric.values.at(-1).map(Math.abs));
  const changes = extent(everyShader.map((shader) => change(metric, shader)).filter(Number.isFinite));
  const changeLength = isComparison ? Math.max(8, ...changes.map((percent) => formatChange(percent).length)) + 1 : 0;
  const decimals = metric.values.at(-1).every((value) => !(value % 1)) ? 0 : 4;
  return Math.max(84, 7.5 * metric.key.length + 34, 9 * (formatNumber(Math.floor(largest)).length + decimals + changeLength) + 22);
}

const columns = [
  textColumn("shader", Math.min(440, 7.6 * longestName + 20), (shader) => data.names[shader], () => "quoted"),
  textColumn("stage", 90, (shader) => data.stages[shader], () => ""),
  textColumn("status", isComparison ? 140 : 110, statusText, (shader) => (hasFailed(shader) ? "hurt" : "")),
  ...data.metrics.map((metric) => ({
    heading: metric.key,
    width: metricWidth(metric),
    isNumber: true,
    cell: (shader) => metricCell(metric, shader),
    keys: [(shader) => change(metric, shader), (shader) => metric.values.at(-1)[shader]].slice(isComparison ? 0 : 1),
  })),
  textColumn("message", 420, (shader) => data.messages[shader], () => "quoted"),
];

const searchable = everyShader.map((shader) => `${data.names[shader]} ${data.stages[shader]} ${statusText(shader)} ${data.messages[shader]}`.toLowerCase());
let sorted = everyShader;
let shown = everyShader;

/** Only the rows in view exist. The table sticks to the top of a box as high as all rows would be. */
function drawRows() {
  const { scrollTop, scrollHeight, clientHeight } = byId("scroller");
  const fitting = Math.max(1, Math.floor(clientHeight / ROW_HEIGHT) - 1);
  const first = Math.round((scrollTop / Math.max(1, scrollHeight - clientHeight)) * Math.max(0, shown.length - fitting));
  const rows = shown.slice(first, first + fitting).map((shader) => element("tr", "", ...columns.map((column) => column.cell(shader))));
  byId("shaders").tBodies[0].replaceChildren(...rows);
}

function filterRows() {
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const belongs = groups[byId("show").selectedIndex][1];
  shown = sorted.filter((shader) => words.every((word) => searchable[shader].includes(word)) && belongs(shader));
  byId("count").textContent = `${formatNumber(shown.length)} of ${formatNumber(everyShader.length)}`;
  byId("extent").style.height = `${Math.min(MAX_EXTENT, (shown.length + 1) * ROW_HEIGHT)}px`;
  byId("scroller").scrollTop = 0;
  drawRows();
}

/** Empty cells come last in either direction. */
function sortBy(column, heading) {
  const isDescending = heading.ariaSort ? heading.ariaSort === "ascending" : column.isNumber;
  for (const other of heading.parentNode.children) other.ariaSort = null;
  heading.ariaSort = isDescending ? "descending" : "ascending";
  const keys = column.keys.map((key) => everyShader.map(key));
  sorted = everyShader.toSorted((left, right) => {
    const key = keys.find((values) => values[left] !== values[right]);
    if (!key) return 0;
    if (key[left] === null || key[right] === null) return key[left] === null ? 1 : -1;
    return key[left] < key[right] === Boolean(isDescending) ? 1 : -1;
  });
  filterRows();
}

function showTable() {
  const headings = columns.map((column) => {
    const heading = element("th", column.isNumber ? "number" : "", element("button", "", column.heading));
    heading.style.width = `${column.width}px`;
    heading.title = column.isNumber && isComparison ? "Sort by change" : "Sort";
    heading.onclick = () => sortBy(column, heading);
    return heading;
  });
  byId("shaders").tHead.append(element("tr", "", ...headings));
  byId("show").append(...groups.map(([label], index) => element("option", "", index ? label : "all")));
  byId("search").oninput = byId("show").onchange = filterRows;
  byId("scroller").onscroll = drawRows;
  filterRows();
}

