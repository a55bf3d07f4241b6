const MARGIN = { left: 46, right: 14, top: 10, bottom: 24 };
const MAX_BINS = 32;
const extent = (values) => values.reduce(([low, high], value) => [Math.min(low, value), Math.max(high, value)], [Infinity, -Infinity]);

/** Maps `low..high` to `0..1`. A wide range is logarithmic, in a way that keeps zero. */
function makeScale(low, high, mayBend) {
  const isBent = mayBend && low >= 0 && high > 50 * (low + 1);
  const [bend, straighten] = isBent ? [Math.log1p, Math.expm1] : [Number, Number];
  const span = bend(high) - bend(low) || 1;
  const rough = Math.max(span / 6, Number.isInteger(low) && Number.isInteger(high) ? 1 : 0);
  const step = [1, 2, 5, 10].map((factor) => factor * 10 ** Math.floor(Math.log10(rough))).find((size) => size >= rough);
  const ticks = Array.from({ length: 20 }, (_, index) => (isBent ? index && 10 ** index : (Math.ceil(low / step) + index) * step));
  return {
    isBent,
    ticks: ticks.filter((tick) => tick >= low && tick <= high),
    place: (value) => (bend(value) - bend(low)) / span,
    value: (place) => straighten(bend(low) + place * span),
  };
}

/** A canvas with axes. `describe` gives the tooltip for a point of the plot, from 0 to 1 each way. */
function drawFrame(canvas, across, up, describe, unit = "") {
  const { clientWidth: width, clientHeight: height } = canvas;
  [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  const [plotWidth, plotHeight] = [width - MARGIN.left - MARGIN.right, height - MARGIN.top - MARGIN.bottom];
  const x = (place) => MARGIN.left + place * plotWidth;
  const y = (place) => MARGIN.top + (1 - place) * plotHeight;
  pen.font = "11px system-ui, sans-serif";
  pen.textBaseline = "middle";
  pen.textAlign = "right";
  for (const tick of up.ticks) {
    pen.fillStyle = colour("line");
    pen.fillRect(x(0), Math.round(y(up.place(tick))), plotWidth, 1);
    pen.fillStyle = colour("faint");
    pen.fillText(formatShort(tick), x(0) - 7, y(up.place(tick)));
  }
  pen.textAlign = "center";
  for (const tick of across.ticks) pen.fillText(formatShort(tick + 0) + unit, x(across.place(tick)), height - 9);
  followPointer(canvas, (event) => describe((event.offsetX - MARGIN.left) / plotWidth, 1 - (event.offsetY - MARGIN.top) / plotHeight));
  return { pen, x, y };
}

/** Whole numbers get bins of a whole width, centred on them, so that none is over- or underfilled. */
function makeBins(values) {
  const [low, high] = extent(values);
  const scale = makeScale(low, high, true);
  if (scale.isBent || !values.every(Number.isInteger)) return { scale, count: MAX_BINS };
  const width = Math.ceil((high - low + 1) / MAX_BINS);
  const count = Math.ceil((high - low + 1) / width);
  const centred = makeScale(low - 0.5, low - 0.5 + count * width, false);
  return { scale: { ...centred, ticks: centred.ticks.filter(Number.isInteger) }, count, isWhole: true };
}

/** Each series has a label, a tone and values. They stand side by side in each bin, or on top of each other. */
function drawHistogram(canvas, series, { unit = "", isStacked = false } = {}) {
  const { scale, count, isWhole } = makeBins(series.flatMap((each) => each.values));
  const binAt = (place) => Math.min(count - 1, Math.floor(place * count));
  const counts = series.map((each) => {
    const bins = new Array(count).fill(0);
    for (const value of each.values) bins[binAt(scale.place(value))]++;
    return bins;
  });
  const below = (index, bin) => (isStacked ? counts.slice(0, index).reduce((sum, bins) => sum + bins[bin], 0) : 0);
  const up = makeScale(0, extent(counts.flatMap((bins, index) => bins.map((size, bin) => size + below(index, bin))))[1], false);
  const describe = (place) => {
    if (place < 0 || place > 1) return "";
    const bin = binAt(place);
    const edges = [scale.value(bin / count), scale.value((bin + 1) / count)];
    const range = new Set((isWhole ? [edges[0] + 0.5, edges[1] - 0.5] : edges).map((edge) => formatNumber(edge) + unit));
    return [[...range].join(" to "), ...series.map((each, index) => `${each.label}: ${formatNumber(counts[index][bin])}`)].join("\n");
  };
  const { pen, x, y } = drawFrame(canvas, scale, up, describe, unit);
  const slot = x(1 / count) - x(0);
  const width = Math.min(slot * 0.85, 72) / (isStacked ? 1 : series.length);
  counts.forEach((bins, index) => {
    pen.fillStyle = colour(series[index].tone);
    const shift = isStacked ? -width / 2 : (index - series.length / 2) * width;
    bins.forEach((size, bin) => {
      const height = size && Math.max(2, y(0) - y(up.place(size)));
      pen.fillRect(x((bin + 0.5) / count) + shift, y(up.place(below(index, bin))) - height, width, height);
    });
  });
  return scale.isBent ? " Logarithmic scale." : "";
}

function drawBeforeAndAfter(canvas, metric, shaders) {
  const [before, after] = metric.values;
  const scale = makeScale(...extent(shaders.flatMap((shader) => [before[shader], after[shader]])), true);
  const points = shaders.map((shader) => ({ shader, across: scale.place(before[shader]), up: scale.place(after[shader]), tone: verdict(metric, change(metric, shader)) }));
  const describe = (across, up) => {
    const distance = (point) => (point.across - across) ** 2 + (point.up - up) ** 2;
    const nearest = points.reduce((best, point) => (distance(point) < distance(best) ? point : best));
    const { shader } = nearest;
    return distance(nearest) < 0.001 ? `${data.names[shader]}\n${formatNumber(before[shader])} → ${formatNumber(after[shader])}` : "";
  };
  const { pen, x, y } = drawFrame(canvas, scale, scale, describe);
  pen.strokeStyle = colour("before");
  pen.moveTo(x(0), y(0));
  pen.lineTo(x(1), y(1));
  pen.stroke();
  const radius = shaders.length > 5000 ? 1.5 : 3;
  pen.globalAlpha = 0.75;
  for (const tone of ["", "helped", "hurt"]) {
    pen.fillStyle = colour(tone || "before");
    const drawn = new Set();
    for (const point of points.filter((each) => each.tone === tone)) {
      const [left, top] = [Math.round(x(point.across)), Math.round(y(point.up))];
      if (drawn.has(left * 4096 + top)) continue;
      drawn.add(left * 4096 + top);
      pen.beginPath();
      pen.arc(left, top, radius, 0, 2 * Math.PI);
      pen.fill();
    }
  }
  return scale.isBent ? " Logarithmic scales." : "";
}

/** Each chart has a title, a note, whether it has anything to show, and a function that draws it and may add to the note. */
function chartsOf(metric) {
  const measured = everyShader.filter((shader) => metric.values.every((run) => run[shader] !== null));
  const series = (run, label, tone) => ({ label, tone, values: measured.map((shader) => metric.values[run][shader]) });
  const title = `Distribution of ${metric.key}`;
  if (!isComparison) {
    return [[title, "Shaders in each range.", measured.length, (canvas) => drawHistogram(canvas, [series(0, "shaders", "accent")])]];
  }
  const changes = measured.map((shader) => change(metric, shader)).filter(Boolean).map((percent) => Math.max(-100, Math.min(100, percent)));
  const sides = ["helped", "hurt"].map((tone) => ({ label: tone, tone, values: changes.filter((percent) => verdict(metric, percent) === tone) }));
  return [
    ["Before and after", "Before across and after up, with a dot for each shader.", measured.length, (canvas) => drawBeforeAndAfter(canvas, metric, measured)],
    [title, "Shaders in each range: before in grey, after in blue.", measured.length, (canvas) => drawHistogram(canvas, [series(0, "before", "before"), series(1, "after", "accent")])],
    ["Sizes of the changes", "Changed shaders. More than 100% counts as 100%.", changes.length, (canvas) => drawHistogram(canvas, sides, { unit: "%", isStacked: true })],
  ];
}

function showCharts(metric) {
  const charts = chartsOf(metric);
  const cards = charts.map(([title]) => element("section", "card", element("h3", "", title), element("canvas"), element("p", "note")));
  byId("charts").replaceChildren(...cards);
  charts.forEach(([title, note, hasData, draw], index) => {
    const [, canvas, caption] = cards[index].children;
    Object.assign(canvas, { role: "img", ariaLabel: title });
    caption.textContent = hasData ? note + draw(canvas) : "No shaders.";
  });
}

