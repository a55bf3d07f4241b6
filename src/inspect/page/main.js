const source = makeList(byId("source"), sourceRows, drawSourceRow, (row) => row.own && chooseRow(row));
const assembly = makeList(byId("assembly"), assemblyRows, drawAssemblyRow, ({ block, position }) => (block ? chooseBlock(block) : chooseInstruction(position)));
const nodes = drawGraph(chooseBlock);

function redraw() {
  source.draw();
  assembly.draw();
  drawStrip();
}

/** Marks instructions and source rows in every view, and brings the instruction `focus` and the first row into sight. */
function choose(name, positions, rows, focus = positions[0]) {
  Object.assign(choice, { positions, instructions: new Set(positions), rows: new Set(rows), focus });
  byId("status").textContent = `${name}: ${describeChoice(positions)}`;
  if (rows[0]) source.reveal(rows[0].position);
  for (const node of byId("graph").querySelectorAll(".chosen")) node.classList.remove("chosen");
  for (const number of new Set(positions.map((position) => blockOf[position]))) nodes[number].classList.add("chosen");
  bringIntoSight(focus);
}

function bringIntoSight(position) {
  if (position !== undefined) {
    choice.focus = position;
    assembly.reveal(assemblyRowOf(position));
    reveal(byId("graph"), nodeTop(blockOf[position]), NODE.height);
  }
  redraw();
}

function chooseRow(row) {
  choose(row.label, row.all, [row]);
}

function chooseInstruction(position) {
  const row = sourceRowOf(position);
  const callers = instructions[position].called_from.map(rowOf);
  choose(row?.label ?? "No line", row?.own ?? [position], [row, ...callers], position);
}

function chooseBlock(block) {
  choose(block.name, instructionsOf(block), instructionsOf(block).map(sourceRowOf).filter(Boolean));
}

/** A line's instructions lie in several runs. This goes to the start of the next or the previous, and round. */
function step(direction) {
  const starts = choice.positions.filter((position) => !choice.instructions.has(position - 1));
  const ordered = direction > 0 ? starts : starts.toReversed();
  bringIntoSight(ordered.find((position) => direction * (position - choice.focus) > 0) ?? ordered[0]);
}

const chooseDearest = () => chooseRow(hasLines ? rowOf(shader.lines[0]) : sourceRows.reduce((best, row) => (row.cycles > best.cycles ? row : best)));
const stripPosition = (event) => Math.max(0, Math.min(instructions.length - 1, Math.floor((event.offsetX / byId("strip").clientWidth) * instructions.length)));

/** A row of a table leads to the line or block that it names. */
function linkedCardOf(section) {
  const card = cardOf(section);
  section.grid?.rows.forEach((cells, index) => {
    const row = cells.map((cell) => rowsByLabel.get(cell.replace(/ \(new\)$/, ""))).find(Boolean);
    if (!row) return;
    const onclick = () => {
      chooseRow(row);
      byId("profile").scrollIntoView({ block: "nearest" });
    };
    Object.assign(card.querySelector("table").rows[index + 1], { className: "linked", onclick });
  });
  return card;
}

const rowsByLabel = new Map(sourceRows.map((row) => [row.label, row]));
const heading = shader.name === "-" ? (data.files[0]?.label ?? "Standard input") : shader.name;
document.title = `${heading} on ${shader.target}`;
byId("name").textContent = heading;
byId("title").textContent = data.title;
for (const [name, figure, remark] of data.headlines) {
  byId("tiles").append(element("div", "tile", element("b", "", /^\d+$/.test(figure) ? formatNumber(figure) : figure), element("span", "", name), element("p", "note", remark)));
}
byId("panes").classList.toggle("by-block", !hasLines);
byId("panes").style.setProperty("--all-rows", `${(Math.max(sourceRows.length, assemblyRows.length) + 3) * ROW_HEIGHT}px`);
if (!hasLines) byId("source").before(element("p", "hint", data.how_to_get_lines));
byId("cards").append(...data.sections.map(linkedCardOf));
byId("dearest").onclick = chooseDearest;
byId("peak").onclick = () => chooseInstruction(peak.instruction);
byId("previous").onclick = () => step(-1);
byId("next").onclick = () => step(1);
byId("strip").onclick = (event) => chooseInstruction(stripPosition(event));
followPointer(byId("strip"), (event) => describeInstruction(stripPosition(event)));
onresize = matchMedia("(prefers-color-scheme: dark)").onchange = redraw;
chooseDearest();
