// What clicks and typing do. An element with data-run sends that command line; a form adds its fields to it.
import { byId, drawer, offline, openRecord, refresh, showResults, toast } from './page.js'

const dialog = byId('dialog')
let asker, opener, typing

async function run(source, line) {
  if (source.ariaBusy) return
  if (!dialog.contains(source)) asker = source
  // A record in the drawer may be another conversation's.
  const conversation = asker.closest('[data-conversation]').dataset.conversation
  const query = new URLSearchParams({ c: conversation })
  for (const flag of ['confirmed', 'verbatim']) if (flag in source.dataset || flag in asker.dataset) query.set(flag, 1)
  if (source.dataset.previewed) query.set('previewed', source.dataset.previewed)
  source.ariaBusy = 'true'
  const answer = await fetch(`run?${query}`, { method: 'POST', body: line }).then((reply) => reply.json()).catch(offline)
  if (answer) await show(answer, source)
  source.ariaBusy = null
}

async function show(answer, source) {
  dialog.close()
  if (answer.done) {
    if (asker.matches('form')) asker.reset()
    if ('closes' in source.dataset) drawer.close()
    await refresh()
  }
  if (!answer.dialog) return toast(answer.message, answer.done)
  dialog.innerHTML = answer.dialog
  dialog.showModal()
}

function prefer({ dataset, value }) {
  document.cookie = `memlab-${dataset.preference}=${value}; path=/; max-age=31536000; samesite=strict`
  if (dataset.preference === 'theme') document.documentElement.dataset.theme = value
  else location.reload()
}

document.addEventListener('click', (event) => {
  const control = event.target.closest('button[data-run], button[data-preference], a[data-drawer]')
  // By the second click of a double click, another card's button or a dialog's may be under the pointer.
  if (event.detail > 1 && event.target.closest('button[data-run], form[data-run] button')) event.preventDefault()
  else if (event.target === drawer) drawer.close()
  else if (control?.matches('[data-run]')) run(control, control.dataset.run)
  else if (control?.matches('[data-preference]')) prefer(control)
  else if (control && !event.ctrlKey && !event.metaKey && !event.shiftKey && !control.closest('main #record')) {
    event.preventDefault()
    if (!drawer.open) opener = control
    openRecord(control.href, control.dataset.drawer)
  }
})

document.addEventListener('submit', (event) => {
  const form = event.target
  if (!form.matches('[data-run]')) return
  event.preventDefault()
  run(form, [form.dataset.run, ...new FormData(form).values()].join(' '))
})

document.addEventListener('input', ({ target }) => {
  if (target.matches('[data-preference]')) prefer(target)
  if (target.id !== 'live') return
  clearTimeout(typing)
  typing = setTimeout(showResults, 60)
})

// What a closed dialog showed may just have been forgotten.
dialog.addEventListener('close', () => dialog.open || dialog.replaceChildren())

// A refresh has replaced the link that opened the drawer, so the browser cannot return the focus by itself.
drawer.addEventListener('close', () => {
  if (drawer.open) return
  drawer.replaceChildren()
  if (!opener.isConnected) (byId(opener.id) ?? byId('main')).focus()
})
