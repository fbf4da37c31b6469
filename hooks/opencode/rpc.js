// What the two halves of the plugin say to each other in OpenCode 2, where the terminal is a process of its own.
const object = { type: 'object' }

export const RPC = {
  id: 'memlab',
  events: {
    message: { schema: object }, // { sessionID, text, variant, id }: for the terminal that is in this session to show
    where: { schema: object }, // { sessionID, messageID, id }: asks each terminal whether it is in this session
  },
  methods: {
    reply: { input: object, output: object }, // { id, pid, here }: to an event with an id
    created: { input: object, output: object }, // { sessionID, previous }: a terminal has gone on in a new session
  },
}
