// The live page: the camera, the captions as they come, and a box for commands.

import { connection, onConnection, repeat, request, Unreachable } from './api.js';
import { banner } from './banners.js';
import { CameraView } from './camera.js';
import { $ } from './dom.js';
import { setUpTheme } from './theme.js';
import * as captions from './watch_captions.js';
import * as commands from './watch_commands.js';

const STALE = 3500; // milliseconds without a new picture
const TONES = { listening: 'succeeded', 'captioning is off': 'unknown', 'not captioning': 'failed', disconnected: 'failed' };

const camera = new CameraView();
let live = { state: 'connecting', reasons: [], obstacle: 'Connecting…' };
let [run, frame, frameAt, reasonsShown] = [null, '', 0, 0];

/** What is known, which is little while the server is away. An end that it has told still holds. */
function present() {
  if (live.ending) {
    const errors = live.reasons.filter(([tone]) => tone === 'error');
    return { state: 'finished', reasons: [['info', live.ending], ...errors], obstacle: 'The run is over.' };
  }
  if (!connection.problem) return live;
  const hint = connection.state === 'refused' ? '' : ' This page goes on when it is back.';
  return { state: 'disconnected', reasons: [['error', connection.problem + hint]], obstacle: 'There is no connection.' };
}

function draw() {
  const { state, reasons, obstacle, partial } = present();
  $('partial').textContent = partial ? `Attempting: ${partial} …` : '';
  Object.assign($('health'), { textContent: state, className: `badge ${TONES[state] ?? 'idle'}` });
  for (let i = 0; i < Math.max(reasonsShown, reasons.length); i += 1) {
    banner(`reason ${i}`, reasons[i]?.[1], { tone: reasons[i]?.[0] });
  }
  reasonsShown = reasons.length;
  commands.draw(obstacle);
  camera.name.textContent = live.camera ?? '';
  if (live.ending || connection.problem) camera.say(obstacle);
  else if (!frame) camera.say('Waiting for a picture…');
  else camera.say(performance.now() - frameAt > STALE ? 'The camera has stopped sending.' : '');
}

async function refresh() {
  const answer = await (await request(`api/live/${captions.last()}`)).json();
  if (run !== connection.run) {
    const restarted = run !== null;
    run = connection.run;
    if (restarted) return captions.restart(); // this answer counts from the old server's rows
  }
  live = answer;
  captions.add(live.rows, live.totals);
  commands.update(live);
  draw();
}

async function nextFrame() {
  const response = await request(`api/camera?after=${frame}`);
  if (response.status !== 200 || live.ending) return;
  await camera.show(response);
  [frame, frameAt] = [response.headers.get('X-Frame'), performance.now()];
}

setUpTheme();
$('cameras').append(camera.element);
onConnection(({ restarted, gap }) => {
  if (gap) {
    const [from, to] = gap.map(captions.timeOfDay);
    captions.addGap(`No contact with the server from ${from} to ${to}.${restarted ? ' It has restarted.' : ''}`);
  }
  if (connection.problem) draw();
});
const tell = (name) => (error) => banner(name, !(error instanceof Unreachable) && error?.message, { tone: 'error' });
repeat(nextFrame, 50, tell('picture'));
repeat(refresh, 300, tell('state'));
