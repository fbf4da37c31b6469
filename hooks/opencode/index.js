// The OpenCode plugin. It decides nothing: it passes messages to `memlab serve`, and applies what comes back.
export { memlab } from './version1.js'
export { setup } from './version2.js'
