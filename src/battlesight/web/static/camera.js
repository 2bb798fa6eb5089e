// Which part of the map is on the screen, in the page's pixels.
import { clamp } from "./dom.js";

export const RULERS = [26, 18];
const MARGIN = 10;
const LARGEST_FITTED = 72;
const LARGEST = 220;
const KEPT_IN_SIGHT = 60;
const POINTS_A_PIXEL = 0.85;

export class Camera {
  scale = 8;
  x = 0;
  y = 0;
  size = [0, 0];
  window = null; // top, left, bottom, right
  isFitted = true;

  get #fittingScale() {
    const [top, left, bottom, right] = this.window;
    const [across, down] = this.size.map((side, axis) => Math.max(side - RULERS[axis] - 2 * MARGIN, 150));
    return Math.min(across / (right - left), down / (bottom - top), LARGEST_FITTED);
  }

  fit() {
    if (!this.window) return;
    const [top, left, bottom, right] = this.window;
    this.scale = this.#fittingScale;
    this.x = (this.size[0] + RULERS[0] - (left + right) * this.scale) / 2;
    this.y = (this.size[1] + RULERS[1] - (top + bottom) * this.scale) / 2;
    this.isFitted = true;
  }

  pan(across, down) {
    if (!this.window) return;
    const [top, left, bottom, right] = this.window.map((edge) => edge * this.scale);
    this.x = clamp(this.x + across, KEPT_IN_SIGHT - right, this.size[0] - KEPT_IN_SIGHT - left);
    this.y = clamp(this.y + down, KEPT_IN_SIGHT - bottom, this.size[1] - KEPT_IN_SIGHT - top);
    this.isFitted = false;
  }

  zoom(factor, [x, y] = this.size.map((side) => side / 2)) {
    if (!this.window) return;
    const growth = clamp(this.scale * factor, this.#fittingScale * 0.6, LARGEST) / this.scale;
    this.scale *= growth;
    this.pan((x - this.x) * (1 - growth), (y - this.y) * (1 - growth));
  }

  bringIntoSight([row, col]) {
    const room = this.scale + 20;
    const [x, y] = this.toPixels([col + 0.5, row + 0.5]);
    const isInSight = x > RULERS[0] && x < this.size[0] && y > RULERS[1] && y < this.size[1];
    if (!isInSight) this.pan(clamp(x, room, this.size[0] - room) - x, clamp(y, room, this.size[1] - room) - y);
  }

  toSquares([x, y]) {
    return [(x - this.x) / this.scale, (y - this.y) / this.scale];
  }

  toPixels([x, y]) {
    return [this.x + x * this.scale, this.y + y * this.scale];
  }

  // Python sizes lines and names for the screen. In steps, so that it seldom has to draw again.
  get points() {
    return Number((2 ** (Math.round(3 * Math.log2(this.scale * POINTS_A_PIXEL)) / 3)).toFixed(2));
  }
}
