const isComparison = data.files.length === 2;
const everyShader = Array.from(data.names.keys());
const statuses = data.statuses.at(-1);

/** In percent: infinite from zero, and null unless both runs have the metric. */
function change(metric, shader) {
  if (!isComparison) return null;
  const before = metric.values[0][shader];
  const after = metric.values[1][shader];
  if (before === null || after === null) return null;
  return before === after ? 0 : (100 * (after - before)) / Math.abs(before);
}

function formatChange(percent) {
  if (!Number.isFinite(percent)) return "from 0";
  return `${percent > 0 ? "+" : ""}${percent.toFixed(Math.abs(percent) < 1 ? 2 : 1)}%`;
}

/** "helped", "hurt" or "". */
function verdict(metric, percent) {
  if (!percent) return "";
  return percent > 0 === metric.is_better_higher ? "helped" : "hurt";
}

const isHurt = (shader) => data.metrics.some((metric) => verdict(metric, change(metric, shader)) === "hurt");
const isHelped = (shader) => data.metrics.some((metric) => verdict(metric, change(metric, shader)) === "helped");
const isLost = (shader) => data.statuses[0][shader] === "ok" && statuses[shader] !== "ok";
const isGained = (shader) => data.statuses[0][shader] !== "ok" && statuses[shader] === "ok";
const hasFailed = (shader) => !["ok", "skipped", "absent"].includes(statuses[shader]);
const spillMetrics = data.metrics.filter((metric) => metric.key.startsWith("spilled_"));
const spills = (shader) => spillMetrics.some((metric) => metric.values.at(-1)[shader] > 0);

/** The tiles count these, and the table can show each: a label, a test and a tone. */
const groups = [
  ["shaders", () => true, ""],
  ...(isComparison
    ? [["helped", isHelped, "helped"], ["hurt", isHurt, "hurt"], ["gained", isGained, "helped"], ["lost", isLost, "hurt"]]
    : [["ok", (shader) => statuses[shader] === "ok", ""], ["skipped", (shader) => statuses[shader] === "skipped", ""]]),
  ["failed", hasFailed, "hurt"],
  ...(spillMetrics.length ? [["spilling", spills, "hurt"]] : []),
];

