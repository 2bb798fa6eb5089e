// Turns a mouse, a pen and fingers into the tools' presses and clicks, and into panning and zooming.
import { clamp } from "./dom.js";
import { toolOf } from "./tools.js";

const SLIP = { mouse: 4, pen: 6, touch: 9 }; // pixels that a click may move
const REACH = { mouse: 7, pen: 9, touch: 16 }; // pixels by which it may miss a small token

export function spotAt(board, [x, y], reach = 0) {
  const { window: [top, left, bottom, right], creatures, doors } = board.link.parts.contents;
  const nearest = (things, distanceTo, limit) => things.filter((thing) => distanceTo(thing) <= limit).sort((one, other) => distanceTo(one) - distanceTo(other))[0];
  const beyond = ({ space: [top, left, bottom, right] }) => Math.max(left - x, x - right, top - y, y - bottom);
  const isInside = x >= left && x < right && y >= top && y < bottom;
  return {
    isInside,
    point: [clamp(x, left, right), clamp(y, top, bottom)],
    at: [clamp(Math.floor(y), top, bottom - 1), clamp(Math.floor(x), left, right - 1)],
    creature: nearest(creatures, beyond, Math.max(reach - 0.5, 0)),
    door: nearest(doors, ({ at }) => Math.max(Math.abs(at[0] - x), Math.abs(at[1] - y)), Math.max(reach, 0.5)),
  };
}

export function listenToPointers(board, canvas) {
  const { camera } = board.stage;
  const fingers = new Map();
  let press = null;

  function pixelOf({ clientX, clientY }) {
    const { left, top } = canvas.getBoundingClientRect();
    return [clientX - left, clientY - top];
  }
  const spotOf = (event) => spotAt(board, camera.toSquares(pixelOf(event)), REACH[event.pointerType] / camera.scale || 0);
  const isReady = () => board.link.parts.contents;

  function pinch(event) {
    const measure = () => {
      const [[x, y], [otherX, otherY]] = fingers.values();
      return [(x + otherX) / 2, (y + otherY) / 2, Math.hypot(x - otherX, y - otherY) || 1];
    };
    const [oldX, oldY, oldSpan] = measure();
    fingers.set(event.pointerId, pixelOf(event));
    const [x, y, span] = measure();
    camera.pan(x - oldX, y - oldY);
    camera.zoom(span / oldSpan, [x, y]);
    board.stage.moved();
  }

  board.abandonPress = () => (press = null);

  canvas.onpointerdown = (event) => {
    if (!isReady()) return;
    canvas.setPointerCapture(event.pointerId);
    fingers.set(event.pointerId, pixelOf(event));
    if (fingers.size > 1) return board.stop();
    const [spot, isMain] = [spotOf(event), event.button === 0];
    const tool = toolOf(board);
    const drag = isMain && (spot.isInside || tool.usesCorners) ? tool.press?.(board, spot) : null;
    press = { from: pixelOf(event), spot, drag, isMain, hasMoved: false };
  };

  canvas.onpointermove = (event) => {
    if (!isReady()) return;
    if (!fingers.has(event.pointerId)) return board.point(spotOf(event));
    if (fingers.size > 1) return pinch(event);
    const [[x, y], [oldX, oldY]] = [pixelOf(event), fingers.get(event.pointerId)];
    fingers.set(event.pointerId, [x, y]);
    if (!press) return;
    press.hasMoved ||= Math.hypot(x - press.from[0], y - press.from[1]) > (SLIP[event.pointerType] ?? SLIP.mouse);
    if (!press.hasMoved) return;
    if (press.drag) {
      if (toolOf(board).aims || toolOf(board).look) board.look.pointer = null;
      return press.drag.move(spotOf(event));
    }
    camera.pan(x - oldX, y - oldY);
    board.stage.moved();
  };

  // A plain move is held back until the next frame, by when Python could have answered it.
  canvas.onpointerrawupdate = (event) => press?.drag && fingers.size === 1 && canvas.onpointermove(event);

  canvas.onpointerup = (event) => {
    const ended = press;
    fingers.delete(event.pointerId);
    press = null;
    if (!ended || !isReady()) return;
    if (ended.hasMoved) ended.drag?.drop(spotOf(event));
    else if (ended.isMain && (ended.spot.isInside || toolOf(board).usesCorners)) toolOf(board).click(board, ended.spot);
  };

  canvas.onpointercancel = (event) => {
    fingers.delete(event.pointerId);
    board.stop();
  };
  canvas.onpointerleave = () => board.point(null);
  canvas.oncontextmenu = (event) => event.preventDefault();

  canvas.addEventListener(
    "wheel",
    (event) => {
      // In a notebook the wheel scrolls the cells.
      if (!(board.host.hasFiles || event.ctrlKey || event.metaKey)) return;
      event.preventDefault();
      const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
      camera.zoom(Math.exp(-clamp(pixels * (event.ctrlKey ? 5 : 1), -150, 150) / 500), pixelOf(event));
      board.stage.moved();
    },
    { passive: false },
  );
}
