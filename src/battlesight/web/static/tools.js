// What each tool does with a press, a click and the pointer. A spot is a place on the map: its
// `point` (x, y), the square `at` it (row, col), and the `creature` or `door` there, if any.
// `press` returns a drag, with `move` and `drop`; without one, dragging pans.
import { askForCreature, askForDiversion, moveCreature, readAgain } from "./dialogs.js";
import { clamp, isSame, numberIn } from "./dom.js";

const PREVIEW = "#0a5fa6";
const RESTING = 350; // milliseconds on a creature that make it the target

function filled(blocks) {
  const runs = blocks.flatMap(([[row, col], [toRow, toCol]]) =>
    Array.from({ length: Math.abs(toRow - row) + 1 }, (_, down) => [Math.min(row, toRow) + down, Math.min(col, toCol), Math.max(col, toCol) + 1]),
  );
  return [{ runs: runs.flat(), fill: PREVIEW, alpha: 0.45 }];
}

function dragCreature(board, { creature, at }) {
  const [top, left] = creature.space;
  const grip = [clamp(at[0], top, creature.space[2] - 1) - top, clamp(at[1], left, creature.space[3] - 1) - left];
  board.select(creature.name);
  return {
    move(spot) {
      const to = spot.at.map((place, axis) => Math.max(place - grip[axis], 0));
      if (!isSame(to, board.look.dragged_to)) board.set({ dragged_to: to, pointer: null });
    },
    drop() {
      const to = board.look.dragged_to;
      board.look.dragged_to = null;
      if (to && !isSame(to, [top, left])) moveCreature(board, creature.name, to);
      else board.set({});
    },
  };
}

const mayMove = (board, creature) => creature && (!board.look.players || creature.side === "party");

function aimAt(board, { creature, at }) {
  if (creature && !board.look.selected) board.select(creature.name);
  else if (creature?.name !== board.look.selected) board.set({ target: creature?.name ?? at });
}

// A tool that is dragged from one place to another, or clicked at each in turn.
function betweenTwo(placeOf, preview, finish) {
  const show = (board, spot) => board.preview(preview(board, board.anchor ?? placeOf(board, spot), placeOf(board, spot)));
  async function end(board, spot) {
    const start = board.anchor;
    show(board, spot);
    board.anchor = null;
    await finish(board, start, placeOf(board, spot));
    board.preview([]);
  }
  return {
    hover: show,
    click(board, spot) {
      if (board.anchor) return end(board, spot);
      board.anchor = placeOf(board, spot);
      show(board, spot);
    },
    press: (board, first) => ({
      move(spot) {
        board.anchor = placeOf(board, first);
        show(board, spot);
      },
      drop: (spot) => end(board, spot),
    }),
  };
}

const paintBlocks = (board, blocks) => board.order({ do: "paint", terrain: board.choice("brush"), blocks });

const rectangle = betweenTwo(
  (_, spot) => spot.at,
  (_, start, end) => filled([[start, end]]),
  (board, start, end) => paintBlocks(board, [[start, end]]),
);

const brush = {
  click: (board, { at }) => paintBlocks(board, [[at, at]]),
  press(board, first) {
    const squares = new Map([[String(first.at), first.at]]);
    const blocks = () => [...squares.values()].map((at) => [at, at]);
    let last = first.at;
    return {
      move({ at }) {
        // A quick hand skips squares.
        const steps = Math.max(...at.map((place, axis) => Math.abs(place - last[axis])));
        for (let step = 1; step <= steps; step++) {
          const between = at.map((place, axis) => Math.round(last[axis] + ((place - last[axis]) * step) / steps));
          squares.set(String(between), between);
        }
        last = at;
        board.preview(filled(blocks()));
      },
      drop: () => paintBlocks(board, blocks()).then(() => board.preview([])),
    };
  },
};

const wall = betweenTwo(
  (board, { point, at, isByKey }) => (isByKey ? board.corner ?? at.toReversed() : point.map((place) => (board.$("snap").checked ? Math.round(place) : Number(place.toFixed(2))))),
  (board, start, end) => {
    const [width, edge] = [1 / board.stage.camera.scale, board.choice("line") === "clear" ? "#c43c00" : PREVIEW];
    const dot = ([x, y]) => ({ points: [x, y, x + 0.001, y], edge, width: 11 * width });
    return [{ points: [...start, ...end], edge, width: 5 * width, alpha: 0.8 }, dot(start), dot(end)];
  },
  (board, start, end) => isSame(start, end) || board.order({ do: "line", terrain: board.choice("line"), start, end }),
);

const following = (act) => ({ click: act, press: (board) => ({ move: (spot) => act(board, spot), drop() {} }) });

const TOOLS = {
  select: {
    aims: true,
    cursor: (board, { creature, door }) => (mayMove(board, creature) ? "grab" : creature || door ? "pointer" : ""),
    hover(board, { creature, at, isByKey }) {
      const { selected, target } = board.look;
      if (!creature || !selected || [selected, target].includes(creature.name)) return;
      const keep = () => board.look.selected === selected && board.set({ target: creature.name });
      // On its way to the dice the pointer may cross others.
      if (isByKey || !target) keep();
      else setTimeout(() => isSame(at, board.look.pointer) && keep(), RESTING);
    },
    press: (board, spot) => (mayMove(board, spot.creature) ? dragCreature(board, spot) : null),
    click(board, spot) {
      if (spot.creature) board.select(spot.creature.name);
      else if (spot.door) board.order({ do: "door", name: spot.door.name, opens: !spot.door.is_open });
      else aimAt(board, spot);
    },
  },
  aim: { aims: true, ...following(aimAt) },
  area: {
    ...following((board, spot) => board.set({ pinned: spot.at })),
    look(board) {
      const [at, size] = [board.look.pointer ?? board.look.pinned, board.$("size").value.trim()];
      const number = board.look.players ? null : numberIn(board.$("number"));
      return { blast: at && size ? { shape: board.$("shape").value, size, at, number: number && clamp(number, -99, 99) } : null };
    },
  },
  route: {
    click: (board, spot) => (board.look.selected ? board.set({ pinned: spot.at }) : aimAt(board, spot)),
    look: (board) => ({ goal: board.look.pinned }),
  },
  divert: { click: (board, { at }) => askForDiversion(board, at) },
  effect: {
    click: (board, { at }) => board.order({ do: "spell", terrain: board.$("effect-kind").value, size: board.$("effect-size").value, at }),
  },
  creature: { click: (board, spot) => askForCreature(board, spot.creature, spot.at) },
  wall: { ...wall, usesCorners: true },
  picture: {
    click: (board, { at }) => readAgain(board, { do: "mark", at, sort: board.choice("sort") }),
    press(board, { at }) {
      const inLine = ({ at: [row, col] }) => (Math.abs(row - at[0]) > Math.abs(col - at[1]) ? [row, at[1]] : [at[0], col]);
      return {
        move: (spot) => board.preview(filled([[at, inLine(spot)]])),
        drop: (spot) => readAgain(board, { do: "mark", at, to: inLine(spot), sort: board.choice("sort") }).then(() => board.preview([])),
      };
    },
    look: () => ({ is_correcting: true }),
  },
};

export function toolOf(board) {
  return TOOLS[board.tool] ?? (board.choice("stroke") === "block" ? rectangle : brush);
}
