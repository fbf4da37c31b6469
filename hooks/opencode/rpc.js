// What the two halves of the plugin say to each other in OpenCode 2, where the terminal is a process of its own.
const object = { type: 'object' }

export const RPC = {
  id: 'memlab',
  events: { message: { schema: object } }, // { sessionID, text, variant, id }: for the terminal that shows the session
  methods: {
    shown: { input: object, output: object }, // { id }: a terminal has shown that message
    created: { input: object, output: object }, // { sessionID, previous }: a terminal has gone on in a new session
  },
}
