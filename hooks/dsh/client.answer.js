// Shows the answer to /memory-lab. DSH's own row cuts a long line, and a new conversation has no rows at all.
window.__ModuleLoader__.load({
  id: 'dsh-memlab',
  chunk: 'client.answer.js',
  factory(require) {
    const { createElement: h, useEffect, useState } = require('react')
    const COMMAND = 'memory-lab'

    /** @param outcome DSH's {kind, text}, or null while the command runs */
    function Answer({ outcome, children }) {
      const text = outcome ? outcome.text : '…'
      return h(
        'div',
        { className: 'memlab-answer', 'data-kind': outcome?.kind, 'aria-busy': !outcome },
        h('div', { className: 'memlab-answer-title' }, `/${COMMAND}`, children),
        h('pre', { tabIndex: 0 }, text), // so that the keyboard can scroll it
      )
    }

    const ChatRow = ({ node }) => h(Answer, { outcome: node.outcome })

    /** The latest answer, above the composer, for as long as the conversation has no chat. */
    function BeforeFirstTurn({ t, session, sessionId, onExecuted }) {
      const [latest, setLatest] = useState()
      useEffect(() => onExecuted((id, name, outcome) => name === COMMAND && setLatest({ id, outcome })), [])
      const hasChat = session.running || !(session.blank || session.awaitingFirstTurn)
      if (hasChat || latest?.id !== sessionId) return null
      const close = h('button', { type: 'button', className: 'memlab-reset', onClick: () => setLatest() }, t('close'))
      return h('div', { className: 'memlab-dock', role: 'status' }, h(Answer, { outcome: latest.outcome }, close))
    }

    return { COMMAND, ChatRow, BeforeFirstTurn }
  },
})
