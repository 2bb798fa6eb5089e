// Starts the board as a notebook's widget.
import { Board } from "./board.js";
import { element } from "./dom.js";

const TRAITS = Object.entries({ view: "view", players: "players", selected: "_selected", target: "_target" });

function startWidget({ model, el }) {
  const waiting = new Map();
  const container = el.appendChild(element("div", { className: "battlesight tex2jax_ignore mathjax_ignore" }));
  // Or JupyterLab would take the board's keys for its own.
  container.dataset.lmSuppressShortcuts = "true";
  const host = {
    hasFiles: false,
    waitWords: "Waiting for Python",
    send: (request) =>
      new Promise((resolve) => {
        const id = String(Math.random());
        waiting.set(id, resolve);
        model.send({ id, request });
      }),
    remember(look) {
      isTelling = true;
      for (const [key, trait] of TRAITS) model.set(trait, Array.isArray(look[key]) ? null : look[key]);
      isTelling = false;
      model.save_changes();
    },
  };
  let isTelling = false;
  const board = new Board(container, host, Object.fromEntries(TRAITS.map(([key, trait]) => [key, model.get(trait)])));
  const resize = () => (container.style.height = `${model.get("height")}px`);
  model.on("msg:custom", ({ id, reply, changed }) => {
    if (changed) board.link.refresh();
    waiting.get(id)?.(JSON.parse(reply));
    waiting.delete(id);
  });
  for (const [key, trait] of TRAITS) model.on(`change:${trait}`, () => isTelling || board.set({ [key]: model.get(trait) }));
  model.on("change:height", resize);
  resize();
  container.board = board;
  if (model.get("_first_reply")) board.link.take(JSON.parse(model.get("_first_reply")));
  board.link.refresh();
  return () => board.stage.observer.disconnect();
}

export default { render: startWidget };
