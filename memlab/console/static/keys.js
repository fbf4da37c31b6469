// `/` goes to the search box, the vertical arrows move through a list, and the horizontal ones through open records.
import { byId } from './page.js'

const isField = (element) => element.matches('input, textarea, select')

function nextStop({ key, target }) {
  if (target.closest('dialog')) return null
  if (key === '/') return !isField(target) && byId('live')
  const step = { ArrowDown: 1, ArrowUp: -1 }[key]
  if (!step) return null
  const stops = [...document.querySelectorAll('input#live, main a.row')].filter((stop) => stop.checkVisibility())
  return stops.includes(target) && stops[stops.indexOf(target) + step]
}

function neighbour({ key, target, shiftKey }) {
  const id = { ArrowLeft: 'earlier', ArrowRight: 'later' }[key]
  return id && !shiftKey && !isField(target) && !byId('dialog').open && document.querySelector(`a#${id}`)
}

document.addEventListener('keydown', (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return
  const [stop, link] = [nextStop(event), neighbour(event)]
  if (stop || link) event.preventDefault()
  if (stop) stop.focus()
  if (link) link.click()
})
