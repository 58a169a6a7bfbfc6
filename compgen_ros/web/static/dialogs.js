// Renaming a word, and saving things elsewhere: a clip, a CSV file or a LeRobot copy.

import { download, request } from './api.js';
import { banner } from './banners.js';
import { $, clock, count } from './dom.js';
import { asShown, rename, renamings } from './edits.js';
import { store } from './store.js';
import { post } from './sync.js';

export function openRename(from = '', to = '') {
  [$('rename-old').value, $('rename-new').value] = [from, to];
  $('rename-form').oninput();
  $('rename-dialog').showModal();
}

export function openExport() {
  const { lerobot } = store.labels;
  const of = (wanted) => store.shown.filter(({ kind }) => kind === wanted);
  const accepted = of('label').filter(({ row }) => row.source === 'accepted').length;
  $('export-about').textContent = `The list shows ${count(of('label').length, 'label')} (${accepted} accepted), `
    + `${count(of('proposal').length, 'proposal')} and ${count(of('unlabelled').length, 'action')} without a sentence. `
    + 'Proposals are marked as model-labelled, and train leaves them out.';
  $('export-where').textContent = lerobot ? `The dataset with these as subtasks, in ${lerobot}` : 'Only a LeRobot dataset can be copied with subtasks';
  $('export-csv').disabled = !store.shown.length;
  $('export-lerobot').disabled = !lerobot || !store.shown.some(({ text }) => text);
  $('export-dialog').showModal();
}

async function attempt(doing, task) {
  const buttons = { Dismiss: () => banner('export', '') };
  banner('export', doing);
  try {
    banner('export', await task(), { buttons });
  } catch (error) {
    banner('export', error.message, { tone: 'error', buttons });
  }
}

const exportRequest = (format) => post(`api/export/${format}`, { rows: store.shown.map(asShown) });

export function saveClip({ recording, start, end, text }) {
  const { name, origin } = store.recordings[recording];
  const title = `${name} ${clock(start - origin)} ${text}`.trim().replace(/[^\p{L}\p{N}]+/gu, '-').slice(0, 120);
  attempt('Making the clip…', async () =>
    download(await request(`api/recordings/${recording}/clip?start=${start}&end=${end}`), `${title}.mp4`));
}

export function setUpDialogs() {
  const words = () => [$('rename-old').value, $('rename-new').value];
  $('rename-form').oninput = () => {
    const rows = renamings(...words()).map(([, row]) => row);
    const emptied = words()[1] ? rows.filter(({ description }) => !description).length : 0;
    $('rename-count').textContent = emptied ? `That would leave ${count(emptied, 'label')} empty.` : `In ${count(rows.length, 'label')}`;
    $('rename').disabled = !rows.length || emptied > 0;
  };
  $('rename-cancel').onclick = () => $('rename-dialog').close();
  $('rename-form').onsubmit = () => rename(...words());
  $('export-close').onclick = () => $('export-dialog').close();
  $('export-csv').onclick = () => attempt('Exporting…', async () => download(await exportRequest('csv'), 'actions.csv'));
  $('export-lerobot').onclick = () =>
    attempt('Writing the copy…', async () => (await exportRequest('lerobot')).json());
}
