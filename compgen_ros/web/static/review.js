// The review page: sets its parts up, and keeps the header and the messages current.

import { connection, request } from './api.js';
import { banner } from './banners.js';
import { setUpCommands } from './commands.js';
import { setUpDialogs } from './dialogs.js';
import { $, clock, count, el, render } from './dom.js';
import { setUpEditor } from './editor.js';
import { setUpList } from './list.js';
import { setUpPanels } from './panels.js';
import { setUpPlayer } from './player.js';
import { on, recording, store, view } from './store.js';
import { edit, post, startSync } from './sync.js';
import { setUpTheme } from './theme.js';
import { recolour, setUpTimeline } from './timeline.js';

function showRecordings() {
  const names = store.recordings.map(({ name, problem }) => (problem ? `${name} (cannot be read)` : name));
  render($('recording'), names, () => names.map((name) => el('option', {}, name)));
  $('recording').selectedIndex = store.current;
  const { problem, warnings = [], scanned, duration, name } = recording() ?? {};
  const read = store.recordings.filter((each) => each.scanned).length;
  const place = names.length > 1 ? `${store.current + 1} of ${names.length}` : '';
  const progress = !scanned ? `Reading, at ${clock(duration, 0)}…` : read < names.length ? `${read} read so far…` : '';
  $('reading').textContent = [place, progress].filter(Boolean).join(' · ');
  document.title = `${name} · compgen_ros review`;
  banner('recording', problem, { tone: 'error' });
  banner('warnings', warnings.join('\n'), { tone: 'warning', closable: true });
}

/** Make the edit that the server offers, as one step that can be undone. */
const takeFrom = (path) => async () => {
  const { remove, add } = await (await request(path)).json();
  edit(remove, add);
};

function showLabels() {
  const { name, problem, notice, warnings = [], lost, recorded } = store.labels;
  const labels = count(store.all.filter(({ kind }) => kind === 'label').length, 'label');
  const known = ['down', 'refused'].includes(connection.state) || !name ? 'Not connected' : `${labels} saved in ${name}`;
  $('saved').textContent = store.pending.length ? 'Saving…' : problem ? `${name} cannot be read` : known;
  banner('file', problem && `${problem}\nNothing can be saved until the file is mended.`, { tone: 'error' });
  const restore = lost ? { [`Put back ${count(lost, 'row')}`]: takeFrom('api/lost') } : {};
  banner('changed', notice, { tone: 'warning', buttons: { ...restore, Dismiss: () => post('api/dismiss') } });
  banner('rows', warnings.join('\n'), { tone: 'warning', closable: true });
  const offer = recorded > 0 && `The recordings hold labels of their own that are not in ${name}.`;
  banner('recorded', offer, { buttons: { [`Copy ${count(recorded ?? 0, 'label')}`]: takeFrom('api/recorded') }, closable: true });
}

setUpTheme(recolour);
setUpPlayer();
setUpTimeline();
setUpList();
setUpEditor();
setUpPanels();
setUpDialogs();
setUpCommands();
$('recording').onchange = () => view($('recording').selectedIndex);
on('recordings recording', showRecordings);
on('labels actions connection', showLabels);
startSync();
