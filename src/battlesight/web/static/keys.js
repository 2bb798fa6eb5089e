// The keyboard. The help dialog in board.html lists these keys.
import { moveCreature, showHelp } from "./dialogs.js";
import { clamp } from "./dom.js";
import { spotAt } from "./pointer.js";
import { toolOf } from "./tools.js";

const ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

const spotOfSquare = (board, [row, col]) => ({ ...spotAt(board, [col + 0.5, row + 0.5]), isByKey: true });

function moveCursor(board, [down, across]) {
  const [top, left, bottom, right] = board.link.parts.contents.window;
  // Walls run between corners, of which there is one more each way.
  const spare = toolOf(board).usesCorners ? 0 : 1;
  const [row, col] = board.corner?.toReversed() ?? board.look.pointer ?? board.creature?.space ?? [top, left];
  const at = [clamp(row + down, top, bottom - spare), clamp(col + across, left, right - spare)];
  board.corner = spare ? null : at.toReversed();
  board.stage.camera.bringIntoSight(at);
  board.stage.moved();
  board.point({ ...spotOfSquare(board, at), isInside: true });
}

function step(board, [down, across]) {
  // Each step starts from where the last one ended, so it waits for it.
  board.steps = Promise.resolve(board.steps).then(async () => {
    if (!board.creature || board.$("dialog").open) return;
    const to = [board.creature.space[0] + down, board.creature.space[1] + across];
    if (Math.min(...to) >= 0) await moveCreature(board, board.creature.name, to);
    board.stage.camera.bringIntoSight(board.creature?.space ?? to);
    board.stage.moved();
  });
}

function next(board, current, except) {
  const creatures = board.link.parts.contents.creatures.filter(({ name }) => name !== except);
  const found = creatures[(creatures.findIndex(({ name }) => name === current) + 1) % creatures.length];
  if (found) board.stage.camera.bringIntoSight(found.space);
  board.stage.moved();
  board.look.pointer = null;
  return found?.name ?? null;
}

function actionFor(board, event, isOnTheMap) {
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  const press = (id) => board.$(id).checkVisibility() && (() => board.$(id).click());
  if (event.ctrlKey || event.metaKey) {
    const id = { z: event.shiftKey ? "redo" : "undo", y: "redo", s: "save", o: "open" }[key];
    return id && press(id);
  }
  if (key === "p") return press("players");
  if (event.altKey || !board.link.parts.contents) return null;
  if (ARROWS[key] && isOnTheMap) return () => (event.shiftKey ? step : moveCursor)(board, ARROWS[key]);
  if ((key === "Enter" || key === " ") && isOnTheMap) {
    return () => (board.look.pointer ? toolOf(board).click(board, spotOfSquare(board, board.look.pointer)) : moveCursor(board, [0, 0]));
  }
  if (/^[1-7]$/.test(key)) return () => board.root.querySelectorAll("[data-view]")[key - 1].click();
  return {
    "+": press("zoom-in"),
    "=": press("zoom-in"),
    "-": press("zoom-out"),
    0: press("zoom-fit"),
    "?": () => showHelp(board),
    n: () => board.select(next(board, board.look.selected)),
    t: () => board.set({ target: next(board, board.look.target, board.look.selected) }),
    Escape: () => board.escape(),
  }[key];
}

export function listenToKeys(board, target) {
  target.addEventListener("keydown", (event) => {
    const [focused] = event.composedPath();
    const isTyping = focused.matches?.("select, textarea, input:not([type=radio], [type=checkbox])");
    const isSaving = (event.ctrlKey || event.metaKey) && event.key === "s";
    const action = !board.$("dialog").open && (!isTyping || isSaving) && actionFor(board, event, focused === board.$("map"));
    if (!action) return;
    event.preventDefault();
    action();
  });
}
