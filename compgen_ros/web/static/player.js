// Plays the recording in view. The clock leads, and each camera shows the newest picture that has
// arrived, so a slow link drops frames but keeps time.

import { connection, request, Unreachable } from './api.js';
import { CameraView } from './camera.js';
import { $, clock } from './dom.js';
import { emit, extent, on, recording, seek, store } from './store.js';

const SPEEDS = [1, 2, 4, 0.5];
const NEAR = 0.25; // seconds around a picture that the model looked at, in which its box shows

export const player = { playing: false, speed: 1 };
let [cameras, stopAt, lastTick] = [[], Infinity, 0];

export const frameAddress = (index, camera, time) =>
  `api/recordings/${index}/frame?camera=${camera}&time=${time.toFixed(4)}`;

class Camera extends CameraView {
  constructor(name, number) {
    super(name);
    Object.assign(this, { number, recording: store.current, since: 0, until: 0, busy: false });
  }

  async follow() {
    if (this.busy) return;
    this.busy = true;
    let time;
    while (cameras.includes(this) && time !== store.time && !(this.since <= store.time && store.time < this.until)) {
      await this.load((time = store.time));
    }
    this.busy = false;
    this.draw();
  }

  async load(time) {
    const slow = setTimeout(() => this.say('Reading…'), 1000);
    try {
      const address = frameAddress(this.recording, this.number, time);
      const response = await request(player.playing ? `${address}&playing=1` : address);
      [this.since, this.until] = response.headers.get('X-Shown').split(' ').map(Number);
      await this.show(response);
      this.canvas.dataset.time = time;
    } catch (error) {
      [this.since, this.until] = error instanceof Unreachable ? [0, 0] : [time, time + 0.1];
      this.say(error.message);
    }
    clearTimeout(slow);
  }

  draw() {
    const looked = (this.number === 0 && store.selected?.proposal?.looked) || [];
    const away = ([time]) => Math.abs(time - store.time);
    super.draw(looked.filter((look) => away(look) < NEAR).sort((a, b) => away(a) - away(b))[0]?.[1]);
  }
}

function arrange() {
  const { cameras: names = [], origin = null, problem } = recording() ?? {};
  const wanted = origin === null ? [] : names;
  if (cameras.length && cameras.length === wanted.length && cameras[0].recording === store.current) return;
  cameras = wanted.map((name, number) => new Camera(name, number));
  const notice = new CameraView();
  notice.say(problem || (origin === null ? 'Opening the recording…' : 'This recording has no camera.'));
  $('cameras').replaceChildren(...(cameras.length ? cameras : [notice]).map((each) => each.element));
  const columns = cameras.length <= 3 ? cameras.length || 1 : Math.ceil(Math.sqrt(cameras.length));
  $('cameras').style.gridTemplateColumns = `repeat(${columns}, 1fr)`;
  seek(store.time);
}

function tick(now) {
  if (!player.playing) return;
  const end = Math.min(stopAt, extent()[1]);
  const passed = Math.max(0, Math.min(now - lastTick, 250)) / 1000;
  const waiting = cameras.some((camera) => !camera.picture && camera.busy);
  lastTick = now;
  seek(Math.min(end, store.time + (waiting ? 0 : passed * player.speed)));
  if (store.time >= end) pause();
  else player.request = requestAnimationFrame(tick);
}

export function play(from = store.time, to = Infinity) {
  cancelAnimationFrame(player.request);
  [player.playing, stopAt, lastTick] = [true, to, performance.now()];
  seek(from >= extent()[1] ? extent()[0] : from);
  player.request = requestAnimationFrame(tick);
  emit('player');
}

export function pause() {
  player.playing = false;
  emit('player');
}

/** Go to the next or the previous picture of the first camera. */
export function step(direction) {
  pause();
  const [first] = cameras;
  const known = first && first.since <= store.time && store.time < first.until;
  seek(!known ? store.time + 0.1 * direction : direction > 0 ? first.until + 0.001 : first.since - 0.002);
}

export function changeSpeed() {
  player.speed = SPEEDS[(SPEEDS.indexOf(player.speed) + 1) % SPEEDS.length];
  emit('player');
}

export function setUpPlayer() {
  on('recording', pause);
  on('recordings recording', arrange);
  on('connection', () => connection.state === 'up' && cameras.forEach((camera) => camera.follow()));
  on('time selection', () => cameras.forEach((camera) => camera.follow()));
  on('time recordings', () => {
    const [start, end] = extent();
    $('time').textContent = `${clock(store.time - start, 2)} / ${clock(end - start, 0)}`;
  });
  arrange();
}
