const { shader } = data;
const { instructions, blocks, loops, peak } = shader;
const largest = (values) => values.reduce((most, value) => Math.max(most, value), 1);
const range = (first, count) => Array.from({ length: count }, (_, index) => first + index);
const sumOf = (positions) => positions.reduce((sum, position) => sum + instructions[position].cycles, 0);
const totalCycles = Math.max(1, sumOf(range(0, instructions.length)));
const formatShare = (cycles) => `${((100 * cycles) / totalCycles).toFixed(1)}%`;
const instructionsOf = (block) => range(block.first, block.instructions);
const blockOf = blocks.flatMap((block, number) => new Array(block.instructions).fill(number));
const describeLoop = (loop) => `loop × ${formatNumber(loop.trips)}${loop.trips_are_known ? "" : " assumed"}`;

/** Each block learns how many loops lie around it, and which one it starts. */
const depthChanges = new Array(blocks.length + 1).fill(0);
for (const loop of loops) {
  blocks[loop.first_block].loop = loop;
  depthChanges[loop.first_block]++;
  depthChanges[loop.last_block + 1]--;
}
blocks.forEach((block, number) => (block.depth = (blocks[number - 1]?.depth ?? 0) + depthChanges[number]));

/** A heading for each file, and its lines. A line has its own instructions, and those of the functions that it calls. */
const sourceRows = [];
const rowsByFile = new Map(data.files.map((file) => [file.name, new Map()]));
const rowOf = (place) => rowsByFile.get(place.file)?.get(place.line);
const linesWithCode = Map.groupBy([...shader.lines, ...shader.calls], (line) => line.file);
for (const file of data.files) {
  sourceRows.push({ heading: file.name });
  const numbers = new Set([...Object.keys(file.lines).map(Number), ...linesWithCode.get(file.name).map((line) => line.line)]);
  for (const number of [...numbers].sort((left, right) => left - right)) {
    const row = { position: sourceRows.length, number, label: `${file.label}:${number}`, text: file.lines[number] ?? "", own: [], called: [] };
    rowsByFile.get(file.name).set(number, row);
    sourceRows.push(row);
  }
}
instructions.forEach((instruction, position) => {
  rowOf(instruction)?.own.push(position);
  for (const call of instruction.called_from) rowOf(call).called.push(position);
});
for (const loop of loops) if (rowOf(loop)) rowOf(loop).loop = loop;

/** Without lines, blocks stand in for them. */
const hasLines = sourceRows.length > 0;
if (!hasLines) {
  sourceRows.push(...blocks.map((block, position) => ({ position, number: "", label: block.name, text: block.name, own: instructionsOf(block), called: [], loop: block.loop })));
}
const sourceRowOf = (position) => (hasLines ? rowOf(instructions[position]) : sourceRows[blockOf[position]]);
for (const row of sourceRows.filter((each) => each.own)) {
  row.all = [...new Set([...row.own, ...row.called])].sort((left, right) => left - right);
  row.cycles = sumOf(row.all);
  row.live = row.all.length && largest(row.all.map((position) => instructions[position].live_vgprs));
  row.depth = row.all.reduce((least, position) => Math.min(least, blocks[blockOf[position]].depth), row.all.length && Infinity);
}

/** A label for each block, and its instructions. */
const assemblyRows = blocks.flatMap((block) => [{ block }, ...instructionsOf(block).map((position) => ({ position }))]);
const assemblyRowOf = (position) => position + blockOf[position] + 1;

/** Instructions in order, and for quick tests the same with their lines. */
const choice = { positions: [], instructions: new Set(), rows: new Set(), focus: 0 };
