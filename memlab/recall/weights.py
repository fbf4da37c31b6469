"""The numbers of the ranker, fitted on the tuning half of the benchmark sets. docs/recall.md explains the scheme."""

# How much a word of the prompt says, against an ordinary word of the same rarity.
FILLER = 0.2  # about the asking: "remind", "exactly"
COMMON = 0.6  # in any text on any subject: "first", "write"
NAME = 0.05  # of a speaker, which counts as AUTHOR instead
LETTER = 0.4
CHARACTER = 0.25  # a lone character of a script without spaces
GRAMMAR = 0.25  # a pair with a character that does grammar
SYNONYM = 0.6
TYPO = 0.8
BORROWED = 0.5  # from the turn before, for a follow-up

# How far the ranker looks. These set its cost.
POOL = 60  # passages that BM25 proposes
SEEDS = 36  # of which so many have their surroundings scored
REACH = 2  # records on each side of a seed, at least
SCORED = 480  # passages, after which no further seed is taken
PERIOD_SEED = 8.0  # what a named time and a named author add to a BM25 score
AUTHOR_SEED = 2.0

# How strongly a word counts for a passage, by where it stands. All together must stay under 256.
HALF = 37  # the strength that earns about half of the word's weight
PASSAGES = {-2: 10, -1: 17, 0: 17, 1: 6, 2: 7}  # by distance within the record
BY_BULK = (3, 3, 3, 2, 2, 1, 1, 1)  # multiplies the rest: a long record has many words by chance
RECORDS = {-2: 2, -1: 3, 0: 2, 1: 4, 2: 2}  # by distance between records
NEARBY = 6  # records on each side that count; 1 each where RECORDS does not say
CALL = 6  # for a result, the call that produced it
PAUSE = 360  # minutes of silence across which nothing counts

# Logarithms of what a score is multiplied by.
BM25 = 0.3  # for BM25's own favourite; less for the others
NO_OWN_WORD = -0.1
KIND = (0.18, 0.0, -0.07, 0.2, 0.3)  # user, assistant, tool call, tool result, note
BULK = (-0.04, -0.04, -0.085, -0.085, -0.04)  # for each doubling of a record's length, by kind
LISTING = -0.1
DONE = -0.5
FIRST = 0.08
LAST = 0.13
TROUBLE = 0.1  # an error, when the prompt asks about one
YOU_SAID = 0.33
I_SAID = 0.5
AUTHOR = 0.5
NEAR_PERIOD = 0.47
IN_PERIOD = 0.92

# The evidence that a packet needs, by the prompt's wording. One word found nowhere else is worth about 1.
COVERAGE = 2.0  # what covering the whole prompt adds to the evidence
WHOLE_PROMPT = 0.7  # and doing so in one passage
NEEDED_LOOKING_BACK = 0.55
NEEDED_PERSONAL = 1.2
NEEDED_PAST = 1.38
NEEDED_QUESTION = 1.45
NEEDED_OTHERWISE = 1.55
SMALL_STORE = 0.3  # less is needed in a small store, where few words match by chance

# What is left out of a packet.
FLOOR = 0.12  # of the best score
NEW_WORDS = 0.2  # the share of a passage's words that the packet must not have yet
REPEATS = 2  # passages that may fall short of that, since a changed number can be the whole point
