// Paints the shapes that Python drew. A view has `scale` pixels to a square, and (0, 0) at (x, y).
import { element } from "./dom.js";

const [MOVE, LINE, QUADRATIC, CUBIC] = [1, 2, 3, 4];
const FONT = 'system-ui, "Segoe UI", sans-serif';
const MOST_LABELS = 1500;
const [hatches, labels] = [new Map(), new Map()];

function pathOf({ codes, points: p }) {
  const path = new Path2D();
  for (let at = 0; at < p.length; at += 2) {
    const code = codes ? codes[at / 2] : at ? LINE : MOVE;
    if (code === MOVE) path.moveTo(p[at], p[at + 1]);
    else if (code === LINE) path.lineTo(p[at], p[at + 1]);
    else if (code === QUADRATIC) path.quadraticCurveTo(...p.slice(at, (at += 2) + 2));
    else if (code === CUBIC) path.bezierCurveTo(...p.slice(at, (at += 4) + 2));
    else path.closePath();
  }
  return path;
}

function hatchOf(context, { hatch, edge }, ratio) {
  const key = [hatch, edge, ratio].join();
  if (!hatches.has(key)) {
    const side = Math.round((hatch[0] === "O" ? 9 : 7) * ratio);
    const tile = element("canvas", { width: side, height: side }).getContext("2d");
    Object.assign(tile, { strokeStyle: edge, lineWidth: 0.8 * ratio });
    if (hatch[0] === "O") tile.arc(side / 2, side / 2, side / 3, 0, 7);
    else tile.moveTo(0, side), tile.lineTo(side, 0);
    if (hatch[0] === "x") tile.moveTo(0, 0), tile.lineTo(side, side);
    tile.stroke();
    hatches.set(key, context.createPattern(tile.canvas, "repeat"));
  }
  return hatches.get(key);
}

// On whole pixels, squares are quick to fill and show no seams.
function paintRuns(context, shape, { scale, x, y, ratio }) {
  const { runs } = shape;
  context.imageSmoothingEnabled = false;
  context.fillStyle = shape.hatch ? hatchOf(context, shape, ratio) : shape.fill;
  for (let at = 0; at < runs.length; at += 3) {
    const top = Math.round(y + runs[at] * scale);
    const bottom = Math.round(y + (runs[at] + 1) * scale);
    if (bottom < 0 || top > context.canvas.height) continue;
    const left = Math.round(x + runs[at + 1] * scale);
    context.fillRect(left, top, Math.round(x + runs[at + 2] * scale) - left, bottom - top);
  }
  context.imageSmoothingEnabled = true;
}

function paintPath(context, shape, { scale, x, y, ratio }) {
  const { side = 1, at = [0, 0], dashes = [], width = 0, fill, edge, hatch } = shape;
  const size = side * scale;
  shape.path ??= pathOf(shape);
  context.lineWidth = Math.max(width * scale, 0.6 * ratio) / size;
  context.lineCap = dashes[0] > 1 ? "butt" : "round";
  context.setLineDash(dashes.map((length) => length * context.lineWidth));
  if (hatch) return paintRuns(context, { ...shape, runs: [0, 0, 1] }, { scale, x, y, ratio });
  if (fill) context.fillStyle = fill;
  if (edge) context.strokeStyle = edge;
  for (let copy = 0; copy < at.length; copy += 2) {
    const [left, top] = [x + at[copy] * scale, y + at[copy + 1] * scale];
    const isOff = left > context.canvas.width || top > context.canvas.height || Math.min(left, top) < -size;
    if (shape.at && isOff) continue;
    context.setTransform(size, 0, 0, size, left, top);
    if (fill) context.fill(shape.path);
    if (edge) context.stroke(shape.path);
  }
}

// Outlining text is slow, so each label is painted once and then copied.
function labelOf(text, [, colour, isBold, backing], size, ratio) {
  const key = [text, colour, isBold, backing, size, ratio].join();
  if (!labels.has(key)) {
    if (labels.size > MOST_LABELS) labels.clear();
    const [context, margin] = [element("canvas").getContext("2d"), Math.ceil(2 * ratio)];
    const font = (context.font = `${isBold ? 700 : 400} ${size}px ${FONT}`);
    const [width, height] = [context.measureText(text).width, size * 1.3].map((side) => Math.ceil(side) + 2 * margin);
    Object.assign(context.canvas, { width, height });
    Object.assign(context, { font, textAlign: "center", textBaseline: "middle", fillStyle: colour });
    Object.assign(context, { strokeStyle: "#fff", lineWidth: 3.2 * ratio, lineJoin: "round" });
    if (backing !== "none") context.strokeText(text, width / 2, height / 2);
    context.fillText(text, width / 2, height / 2);
    labels.set(key, context.canvas);
  }
  return labels.get(key);
}

function paintText(context, { text, at, side = 1, lettering }, { scale, x, y, ratio }) {
  const label = labelOf(text, lettering, Math.round(2 * side * scale) / 2, ratio);
  const [across, down] = lettering[4] === "centre" ? [label.width / 2, label.height / 2] : [2 * ratio, 3 * ratio];
  context.drawImage(label, Math.round(x + at[0] * scale - across), Math.round(y + at[1] * scale - down));
}

function paintArtwork(context, { matrix }, { scale, x, y }, artwork) {
  if (!artwork?.naturalWidth) return;
  context.setTransform(scale, 0, 0, scale, x, y);
  context.transform(...matrix);
  context.drawImage(artwork, 0, 0, 1, 1);
}

export function paintShapes(context, shapes, view, { alpha = 1, artwork } = {}) {
  context.lineJoin = "round";
  for (const shape of shapes) {
    context.globalAlpha = (shape.alpha ?? 1) * alpha;
    const paint = shape.runs ? paintRuns : shape.lettering ? paintText : shape.matrix ? paintArtwork : paintPath;
    paint(context, shape, view, artwork);
    context.resetTransform();
  }
  context.globalAlpha = 1;
  context.setLineDash([]);
}

export function swatch(shapes) {
  const canvas = element("canvas", { width: 48, height: 48 });
  paintShapes(canvas.getContext("2d"), shapes, { scale: 48, x: 0, y: 0, ratio: 2 });
  return canvas;
}

export function paintRulers(context, { window: [top, left], columns, rows }, { scale, x, y, ratio }, breadth) {
  const { width, height } = context.canvas;
  context.fillStyle = "#f5f4f0";
  context.fillRect(0, 0, width, breadth[1] * ratio);
  context.fillRect(0, 0, breadth[0] * ratio, height);
  Object.assign(context, { fillStyle: "#5d6370", textAlign: "center", textBaseline: "middle" });
  context.font = `${11 * ratio}px ${FONT}`;
  const stepFor = (room) => [1, 2, 5, 10, 20, 50, 100].find((step) => step * scale >= room * ratio) ?? 500;
  for (let col = 0, step = stepFor(columns.at(-1).length * 8 + 4); col < columns.length; col += step) {
    const middle = x + (left + col + 0.5) * scale;
    if (middle > breadth[0] * ratio && middle < width) context.fillText(columns[col], middle, (breadth[1] / 2 + 1) * ratio);
  }
  for (let step = stepFor(14), row = step - 1; row < rows.length; row += step) {
    const middle = y + (top + row + 0.5) * scale;
    if (middle > breadth[1] * ratio && middle < height) context.fillText(rows[row], (breadth[0] / 2) * ratio, middle);
  }
}
