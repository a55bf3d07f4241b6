const ROW_HEIGHT = 20;
const MOST_NESTING = 6;
const MOST_CHARACTERS = 400;
const TOKENS = /(\/\/.*)|\b(?:break|case|const|continue|discard|do|else|for|if|in|inout|layout|out|return|struct|switch|uniform|void|while|bool|u?int[234]?|float[234]?|half[234]?|[iubd]?vec[234]|mat[234])\b/g;
const mostLive = largest(instructions.map((instruction) => instruction.live_vgprs));
const nesting = Math.min(MOST_NESTING, loops.length && largest(blocks.map((block) => block.depth)));

/** Only the rows in view exist. */
function makeList(box, rows, drawRow, onChoose) {
  const [extent, shown] = [element("div"), element("div", "rows")];
  extent.style.height = `${rows.length * ROW_HEIGHT}px`;
  box.append(shown, extent);
  const draw = () => {
    const first = Math.max(0, Math.floor(box.scrollTop / ROW_HEIGHT) - 4);
    const inView = rows.slice(first, first + Math.ceil(box.clientHeight / ROW_HEIGHT) + 8);
    shown.style.top = `${first * ROW_HEIGHT}px`;
    // A drag that marks text is no choice.
    shown.replaceChildren(...inView.map((row) => Object.assign(drawRow(row), { onclick: () => getSelection().isCollapsed && onChoose(row) })));
  };
  box.addEventListener("scroll", draw);
  return { draw, reveal: (row) => reveal(box, row * ROW_HEIGHT, ROW_HEIGHT) };
}

function reveal(box, top, height) {
  if (top < box.scrollTop || top + height > box.scrollTop + box.clientHeight) box.scrollTop = top - box.clientHeight / 3;
}

function meter(tone, value, most) {
  const made = element("span", `meter ${tone}`, value ? (value < 1e6 ? formatNumber : formatShort)(value) : "");
  if (value) made.style.setProperty("--share", `${Math.min(100, Math.max(2, (100 * value) / most))}%`);
  return made;
}

function nest(depth) {
  const made = element("span", "nest");
  Object.assign(made.style, { width: `${5 * nesting}px`, backgroundSize: `${5 * Math.min(depth, nesting)}px` });
  return made;
}

const badge = (tone, text) => element("span", `badge ${tone}`, text);

function highlighted(text) {
  const parts = [];
  let end = 0;
  for (const { 0: token, 1: comment, index } of text.matchAll(TOKENS)) {
    parts.push(text.slice(end, index), element("span", comment ? "comment" : "keyword", token));
    end = index + token.length;
  }
  return element("span", "code", ...parts, text.slice(end));
}

const dearestLine = largest(sourceRows.map((row) => (row.own ? sumOf(row.own) : 0)));
function drawSourceRow(row) {
  if (!row.own) return element("div", "row file", row.heading);
  const cost = row.called.length ? meter("cost inclusive", row.cycles, totalCycles) : meter("cost", row.cycles, dearestLine);
  const text = row.text.length > MOST_CHARACTERS ? `${row.text.slice(0, MOST_CHARACTERS)}…` : row.text;
  const made = element("div", "row", cost, meter("live narrow", row.live, mostLive), nest(row.depth), element("span", "number-of-line", row.number), highlighted(text));
  if (row.loop) made.append(badge("loop", describeLoop(row.loop)));
  if (row === sourceRowOf(peak.instruction)) made.append(badge("live", "peak"));
  made.classList.toggle("chosen", choice.rows.has(row));
  if (row.all.length) made.title = `${describeChoice(row.all)}${row.called.length ? ", with what it calls" : ""}`;
  return made;
}

const dearestInstruction = largest(instructions.map((instruction) => instruction.cycles));
function drawAssemblyRow({ block, position }) {
  if (block) {
    const made = element("div", "row label", meter("", 0), meter("narrow", 0), nest(block.depth), element("span", "code", `${block.name}:`));
    if (block.loop) made.append(badge("loop", describeLoop(block.loop)));
    return made;
  }
  const instruction = instructions[position];
  const [, prefix, mnemonic, operands] = instruction.text.match(/^(\(\S*\) |)(\S*)(.*)$/);
  const code = element("span", "code", `  ${prefix}`, element("span", instruction.kind, mnemonic), operands);
  const made = element("div", "row", meter("cost", instruction.cycles, dearestInstruction), meter("live narrow", instruction.live_vgprs, mostLive), nest(blocks[blockOf[position]].depth), code);
  if (instruction.stall_cycles) made.append(badge("cost", `waits ${formatNumber(instruction.stall_cycles)}`));
  if (position === peak.instruction) made.append(badge("live", "peak"));
  made.classList.toggle("chosen", choice.instructions.has(position));
  made.title = describeInstruction(position);
  return made;
}

function describeChoice(positions) {
  const cycles = sumOf(positions);
  return `${formatNumber(positions.length)} instruction${positions.length === 1 ? "" : "s"}, ${formatNumber(cycles)} cycles (${formatShare(cycles)})`;
}

function describeInstruction(position) {
  const { text, cycles, issue_cycles, runs, live_vgprs, live_sgprs, called_from } = instructions[position];
  return [
    text,
    [sourceRowOf(position)?.label ?? "no line", ...called_from.map((call) => rowOf(call).label)].join(", called from "),
    `${formatNumber(cycles)} cycles and ${formatNumber(issue_cycles)} issue cycles in ${formatNumber(runs)} runs`,
    `${live_vgprs} vgprs and ${live_sgprs} sgprs live`,
  ].join("\n");
}
