"use strict";

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const formatNumber = new Intl.NumberFormat("en", { maximumFractionDigits: 2 }).format;
const formatShort = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format;
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

/** Strings among the children become text, never markup. */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

function cellOf(text, heading, kind) {
  const isPlain = kind === "number" && /^\d+(\.\d\d)?$/.test(text);
  const tone = ["helped", "hurt"].includes(heading) && text !== "0" ? heading : "";
  return element("td", `${kind} ${tone}`, isPlain ? formatNumber(text) : text);
}

function cardOf({ heading, lines, grid }) {
  const card = element("section", "card", element("h3", "", heading), ...lines.map((line) => element("p", "note", line)));
  if (!grid) return card;
  const headings = element("tr", "", ...grid.columns.map(([text, kind]) => element("th", kind, text)));
  const table = element("table", "", headings);
  for (const row of grid.rows) table.append(element("tr", "", ...row.map((text, index) => cellOf(text, ...grid.columns[index]))));
  card.append(table);
  if (grid.more) card.append(element("p", "note", `and ${formatNumber(grid.more)} more`));
  return card;
}

/** Shows what `describe` says of each event beside the pointer. */
function followPointer(area, describe) {
  const tip = byId("tip");
  area.onpointermove = (event) => {
    tip.textContent = describe(event);
    tip.hidden = !tip.textContent;
    tip.style.left = `${Math.max(0, Math.min(event.clientX + 12, innerWidth - tip.offsetWidth - 20))}px`;
    tip.style.top = `${event.clientY + 14}px`;
  };
  area.onpointerleave = () => (tip.hidden = true);
}

