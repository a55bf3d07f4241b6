const NODE = { width: 132, height: 34, pitch: 52, top: 12 };
const LANES = 7;
const LANE_WIDTH = 6;

/** The whole code from left to right. Where a pixel holds many instructions, it shows the most of any. */
function drawStrip() {
  const canvas = byId("strip");
  const { clientWidth: width, clientHeight: height } = canvas;
  [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  const count = Math.min(Math.max(1, width), instructions.length);
  const columns = Array.from({ length: count }, () => ({ cycles: 0, live: 0, depth: 0, isChosen: false }));
  instructions.forEach(({ cycles, live_vgprs }, position) => {
    const column = columns[Math.floor((position * count) / instructions.length)];
    column.cycles = Math.max(column.cycles, cycles);
    column.live = Math.max(column.live, live_vgprs);
    column.depth = Math.max(column.depth, blocks[blockOf[position]].depth);
    column.isChosen ||= choice.instructions.has(position);
  });
  const floor = height - 10;
  const fill = (tone, alpha, top, bottom) => {
    Object.assign(pen, { fillStyle: colour(tone), globalAlpha: alpha });
    columns.forEach((column, index) => {
      const [left, right] = [index, index + 1].map((edge) => Math.round((edge * width) / count));
      pen.fillRect(left, top(column), right - left, bottom(column) - top(column));
    });
  };
  const liveTop = (column) => floor - ((floor - 2) * column.live) / mostLive;
  fill("accent", 0.2, () => 0, (column) => (column.isChosen ? floor : 0));
  fill("live", 0.13, liveTop, () => floor);
  // A root keeps cheap instructions visible beside a load.
  fill("cost", 0.9, (column) => floor - floor * Math.sqrt(column.cycles / dearestInstruction), () => floor);
  fill("live", 1, (column) => liveTop(column) - 1, (column) => liveTop(column) + 1);
  fill("loop", 1, () => floor + 2, (column) => floor + 2 + Math.min(8, 3 * column.depth));
}

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

const nodeTop = (number) => NODE.top + number * NODE.pitch;

/** Blocks stand in the order of the code. Jumps ahead pass on the right and jumps back on the left, the shortest innermost. */
function drawGraph(onChoose) {
  const left = LANES * LANE_WIDTH + 10;
  const middle = left + NODE.width / 2;
  const edges = blocks.flatMap((block, from) => block.successors.map((to) => ({ from, to })));
  const taken = [new Uint8Array(blocks.length), new Uint8Array(blocks.length)];
  const paths = ["", ""];
  for (const { from, to } of edges.sort((one, other) => Math.abs(one.to - one.from) - Math.abs(other.to - other.from))) {
    if (to === from + 1) {
      paths[0] += `M${middle} ${nodeTop(from) + NODE.height}V${nodeTop(to)}m-3 -5l3 5l3 -5`;
      continue;
    }
    const isBack = Number(to <= from);
    const span = taken[isBack].subarray(Math.min(from, to), Math.max(from, to) + 1);
    const lane = Math.min(LANES - 1, span.reduce((most, lanes) => Math.max(most, lanes)));
    span.fill(lane + 1);
    const [edge, outward] = isBack ? [left, -1] : [left + NODE.width, 1];
    paths[isBack] += `M${edge} ${nodeTop(from) + NODE.height - 8}h${outward * (10 + lane * LANE_WIDTH)}V${nodeTop(to) + 8}H${edge}m${5 * outward} -3l${-5 * outward} 3l${5 * outward} 3`;
  }
  const dearest = largest(blocks.map((block) => block.cycles));
  const nodes = blocks.map((block, number) => {
    const fill = `color-mix(in srgb, var(--cost) ${Math.round((60 * block.cycles) / dearest)}%, var(--card))`;
    const node = shape(
      "g",
      { transform: `translate(${left} ${nodeTop(number)})` },
      shape("rect", { width: NODE.width, height: NODE.height, rx: 6, style: `fill: ${fill}` }),
      shape("text", { x: 8, y: 14, "font-weight": 600 }, block.name),
      shape("text", { x: NODE.width - 8, y: 14, "text-anchor": "end" }, formatShare(block.cycles)),
      shape("text", { x: 8, y: 27, opacity: 0.75 }, `${formatNumber(block.instructions)} instr. × ${formatShort(block.runs)}`),
    );
    return Object.assign(node, { onclick: () => onChoose(block) });
  });
  const graph = shape("svg", { width: 2 * left + NODE.width, height: nodeTop(blocks.length) }, shape("path", { d: paths[0] }), shape("path", { d: paths[1], class: "back" }));
  for (const node of nodes) graph.append(node);
  byId("graph").append(graph);
  return nodes;
}
