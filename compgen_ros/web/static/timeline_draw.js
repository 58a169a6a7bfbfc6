// Draws the timeline: from the top, the whole recording, a ruler, the actions and the joints.

import { clock } from './dom.js';
import { extent, recording, store } from './store.js';
import { NOTHING } from './words.js';

export const LANES = { overview: [0, 10], ruler: [10, 28], actions: [29, 61] };
const TICKS = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600];
const TONES = 'panel raised line text muted accent succeeded failed idle unknown proposal'.split(' ');
const colours = {};

export function readColours(canvas) {
  for (const tone of TONES) {
    canvas.style.color = `var(--${tone})`;
    colours[tone] = getComputedStyle(canvas).color;
  }
  colours.font = `12px ${getComputedStyle(canvas).fontFamily}`;
}

const tone = ({ kind, outcome }) => colours[{ label: outcome, proposal: 'proposal' }[kind] ?? 'muted'];

function fill(pen, colour, alpha, ...rectangle) {
  Object.assign(pen, { fillStyle: colour, globalAlpha: alpha }).fillRect(...rectangle);
  pen.globalAlpha = 1;
}

function drawOverview(pen, { width, start, end }) {
  const [first, last] = extent();
  const x = (time) => ((time - first) / (last - first)) * width;
  fill(pen, colours.raised, 1, 0, 0, width, 10);
  let reached = -1;
  for (const action of store.here) {
    if (x(action.end) < reached + 1 && action.outcome !== 'failed') continue;
    reached = x(action.end);
    const alpha = action.kind === 'label' ? 0.9 : 0.35;
    fill(pen, tone(action), alpha, x(action.start), 3, Math.max(1, reached - x(action.start)), 4);
  }
  const shown = Math.max(4, x(end) - x(start));
  Object.assign(pen, { strokeStyle: colours.accent, lineWidth: 1 }).strokeRect(x(start) + 0.5, 0.5, shown - 1, 9);
}

function drawRuler(pen, { width, height, start, end, x }) {
  const origin = extent()[0];
  const every = TICKS.find((tick) => (tick / (end - start)) * width > 80) ?? TICKS.at(-1);
  for (let n = Math.floor((start - origin) / every); origin + n * every < end; n += 1) {
    const left = Math.round(x(origin + n * every));
    fill(pen, colours.line, 1, left, 14, 1, 14);
    fill(pen, colours.line, 0.45, left, 28, 1, height);
    Object.assign(pen, { fillStyle: colours.muted }).fillText(clock(n * every, every < 1 ? 1 : 0), left + 4, 24);
  }
}

/** A text in one line or two. */
function wrapped(pen, text, width) {
  const words = text.split(' ');
  let fitting = words.length;
  while (fitting > 1 && pen.measureText(words.slice(0, fitting).join(' ')).width > width) fitting -= 1;
  return [words.slice(0, fitting).join(' '), words.slice(fitting).join(' ')].filter(Boolean);
}

function drawAction(pen, action, left, right, height) {
  const [top, bottom] = LANES.actions;
  const [colour, selected] = [tone(action), action === store.selected];
  const labelled = action.kind === 'label';
  if (selected) fill(pen, colours.accent, 0.08, left, bottom, right - left, height);
  if (right - left < 6) {
    fill(pen, selected ? colours.accent : colour, labelled || selected ? 0.9 : 0.4, left, top, Math.max(1, right - left), bottom - top);
    return;
  }
  pen.save();
  pen.beginPath();
  pen.roundRect(left + 0.5, top + 0.5, right - left - 1, bottom - top - 1, 4);
  Object.assign(pen, { fillStyle: colours.panel }).fill();
  Object.assign(pen, { fillStyle: colour, globalAlpha: labelled ? 0.2 : 0.05 }).fill();
  pen.setLineDash(labelled ? [] : [4, 3]);
  Object.assign(pen, { strokeStyle: selected ? colours.accent : colour, globalAlpha: 1, lineWidth: selected ? 2 : 1 }).stroke();
  if (right - left > 36) {
    pen.clip();
    const text = `${action.outcome === 'failed' ? '✕ ' : ''}${action.text === NOTHING ? 'idle' : action.text}`;
    pen.font = `${labelled ? '' : 'italic '}${colours.font}`;
    pen.fillStyle = labelled ? colours.text : colour;
    const x = Math.max(left, 0) + 5;
    const lines = wrapped(pen, text || action.outcome, right - x - 3);
    lines.forEach((line, i) => pen.fillText(line, x, top + 27 - 6.5 * lines.length + 13 * i));
  }
  pen.restore();
}

/** `traces` has `rate`, and for each joint its `values` from 0 to 1. */
function drawTraces(pen, { width, height, start, end, x }, traces) {
  const { joints = [], scanned } = recording() ?? {};
  const [top, bottom, origin] = [LANES.actions[1] + 6, height - 18, extent()[0]];
  if (!traces?.joints.length) {
    const text = joints.length || !scanned ? 'Reading the joints…' : 'This recording has no joints.';
    Object.assign(pen, { fillStyle: colours.muted }).fillText(text, 8, (top + bottom) / 2 + 8);
    return;
  }
  const first = Math.max(0, Math.floor((start - origin) * traces.rate));
  const last = Math.min(traces.joints[0].length - 1, Math.ceil((end - origin) * traces.rate));
  const stride = Math.max(1, Math.floor((last - first) / width));
  let legend = 8;
  traces.joints.forEach((values, joint) => {
    const colour = `oklch(64% 0.13 ${250 + (joint * 360) / traces.joints.length})`;
    pen.beginPath();
    for (let i = first - (first % stride); i <= last; i += stride) {
      pen.lineTo(x(origin + i / traces.rate), bottom - values[i] * (bottom - top));
    }
    Object.assign(pen, { strokeStyle: colour, lineWidth: 1 }).stroke();
    fill(pen, colour, 1, legend, height - 9, 9, 2);
    Object.assign(pen, { fillStyle: colours.muted }).fillText(joints[joint] ?? '', legend + 13, height - 4);
    legend += pen.measureText(joints[joint] ?? '').width + 26;
  });
}

/** `dragged` maps actions to the places that a drag would give them. */
export function draw(pen, view, traces, dragged) {
  pen.clearRect(0, 0, view.width, view.height);
  pen.font = colours.font;
  drawRuler(pen, view);
  for (const action of store.here) {
    const [start, end] = dragged?.get(action) ?? [action.start, action.end];
    if (end >= view.start && start <= view.end) {
      drawAction(pen, action, Math.max(-9, view.x(start)), Math.min(view.width + 9, view.x(end)), view.height);
    }
  }
  drawTraces(pen, view, traces);
  drawOverview(pen, view);
}

export function drawPlayhead(pen, view) {
  const left = Math.round(view.x(store.time));
  fill(pen, colours.text, 1, left, 10, 1, view.height);
  fill(pen, colours.text, 1, left - 3, 10, 7, 4);
}
