// What clicks and typing do. An element with data-run sends that command line; a form adds its fields to it.
import { byId, drawer, offline, openRecord, refresh, setAddress, showMatch, showResults, toast } from './page.js'

const dialog = byId('dialog')
let asker, opener, typing

async function run(source, line) {
  if (source.ariaBusy) return
  if (!dialog.contains(source)) asker = source
  // A record in the drawer may be another conversation's. A dialog's asker may have left the page meanwhile.
  const conversation = source.closest('[data-conversation]')?.dataset.conversation ?? ''
  dialog.dataset.conversation = conversation
  const query = new URLSearchParams({ c: conversation })
  for (const flag of ['confirmed', 'verbatim']) if (flag in source.dataset || flag in asker.dataset) query.set(flag, 1)
  if (source.dataset.previewed) query.set('previewed', source.dataset.previewed)
  source.ariaBusy = 'true'
  const answer = await fetch(`run?${query}`, { method: 'POST', body: line }).then((reply) => reply.json()).catch(offline)
  if (answer) await show(answer, source)
  source.ariaBusy = null
}

async function show(answer, source) {
  const form = asker.matches('form') && asker
  dialog.close()
  if (answer.done && form) form.reset()
  if (answer.done && 'closes' in source.dataset) drawer.close()
  // A refusal refreshes too, since its cause is often that the page was out of date.
  if (answer.done || !answer.dialog) {
    if (form) form.ariaBusy = 'true'
    await refresh()
    if (form) form.ariaBusy = null
  }
  if (answer.dialog) {
    dialog.innerHTML = answer.dialog
    dialog.showModal()
  } else if (!answer.done || !('quiet' in source.dataset)) toast(answer.message, answer.done)
}

function prefer({ dataset, value }) {
  document.cookie = `memlab-${dataset.preference}=${value}; path=/; max-age=31536000; samesite=strict`
  if (dataset.preference === 'theme') document.documentElement.dataset.theme = value
  else refresh()
}

/** Where the browser keeps the clipboard to itself, the text is left selected. */
function copy({ dataset }) {
  const source = byId(dataset.copy)
  getSelection().selectAllChildren(source)
  navigator.clipboard?.writeText(source.textContent).then(() => toast(dataset.done), () => {})
}

document.addEventListener('click', (event) => {
  const control = event.target.closest('button[data-run], button[data-preference], button[data-copy], a[data-drawer]')
  // By the second click of a double click, another card's button or a dialog's may be under the pointer.
  if (event.detail > 1 && event.target.closest('button[data-run], form[data-run] button')) event.preventDefault()
  else if (event.target === drawer) drawer.close()
  else if (control?.matches('[data-run]')) run(control, control.dataset.run)
  else if (control?.matches('[data-preference]')) prefer(control)
  else if (control?.matches('[data-copy]')) copy(control)
  else if (control && !event.ctrlKey && !event.metaKey && !event.shiftKey && !control.closest('main #record')) {
    event.preventDefault()
    if (!drawer.open) opener = control
    openRecord(control.href, drawer.open && control.id)
  }
})

document.addEventListener('submit', (event) => {
  const form = event.target
  const fields = new FormData(form)
  if (form.matches('[data-run]')) {
    event.preventDefault()
    const isEmptied = form.dataset.unset && ![...fields.values()].join('').trim()
    run(form, isEmptied ? form.dataset.unset : [form.dataset.run, ...fields.values()].join(' '))
  } else if (form.matches('#drawer .jump')) {
    event.preventDefault()
    openRecord(`${form.action}?${new URLSearchParams(fields)}`, document.activeElement.id)
  }
})

document.addEventListener('input', ({ target }) => {
  if (target.matches('[data-preference]')) prefer(target)
  if (!target.matches('#live, [data-filter]')) return
  setAddress({ page: '' })
  if (target.matches('[data-filter]')) setAddress({ [target.name]: target.value })
  clearTimeout(typing)
  typing = setTimeout(showResults, 60)
})

// What a closed dialog showed may just have been forgotten.
dialog.addEventListener('close', () => dialog.open || dialog.replaceChildren())

// The focus returns to the record that was read last, which need not be the one that opened the drawer.
drawer.addEventListener('close', () => {
  if (drawer.open) return
  const row = byId(drawer.firstElementChild?.dataset.row)
  drawer.replaceChildren()
  if (row && opener.id.startsWith('record-')) row.focus()
  else if (!opener.isConnected) byId('main').focus()
})

showMatch(byId('main'))
