"""The numbers of the ranker. docs/recall.md explains the scheme.

They were fitted on the even histories of the benchmark sets. In brackets is what a set loses without the signal.
"""

# How much a word of the prompt says, against an ordinary word of the same rarity.
FILLER = 0.2  # about the asking: "remind", "exactly"
COMMON = 0.6  # in any text on any subject: "first", "write" (noise on coding rises by 0.02)
NAME = 0.05  # of a speaker, which counts as SPEAKER instead
FRAGMENT = 0.25  # a lone letter or character, or a pair with a character that does grammar
SYNONYM = 0.6  # also for a word borrowed from the turn before, for a follow-up
GUESS = 0.8  # for a word that no passage has: a slip of the fingers, or another form

# How far the ranker looks. These set its cost.
POOL = 60  # passages that BM25 proposes
SEEDS = 36  # of which so many have their surroundings scored
REACH = 2  # records on each side of a seed, at least
SCORED = 480  # passages, after which no further seed is taken (with 300: coding 0.02)
PERIOD_SEED = 8.0  # what a named time adds to a BM25 score
AUTHOR_SEED = 2.0  # and a named author (locomo 0.007)

# How strongly a word counts for a passage, by where it stands. All together must stay under 256.
HALF = 37  # the strength that earns about half of the word's weight
PASSAGES = (17, 12, 8)  # in the passage itself, one away and two away
RECORDS = (1, 2, 6)  # a word counts once for each of these distances that its record lies within
CALL = 6  # for a result, the call that produced it (coding 0.03)
BY_BULK = (3, 3, 3, 2, 2, 1, 1, 1)  # multiplies those two: a long record has many words by chance (coding 0.04)
PAUSE = 360  # minutes of silence across which nothing counts

# Logarithms of what a score is multiplied by.
BM25 = 0.3  # for BM25's own favourite; less for the others (lifebench-zh 0.01)
NO_OWN_WORD = -0.1  # (lifebench-zh 0.006)
SOURCE_OF_FACTS = 0.2  # the user's words, a tool's result or a note, which the assistant only repeats (coding 0.03)
BULK = -0.06  # for each doubling of a record's length (coding 0.02)
DONE = -0.5  # a tool only reports success (coding 0.007)
END = 0.13  # a record's first passage, and its last (longmemeval 0.02)
SPEAKER = 0.5  # the prompt names who said it (longmemeval 0.05)
PERIOD = 0.46  # near the time that the prompt names; twice within it

# The evidence that a packet needs, by the prompt's wording. One word found nowhere else is worth about 1.
COVERAGE = 2.0  # what covering the whole prompt adds to the evidence
WHOLE_PROMPT = 0.7  # and doing so in one passage
NEEDED_LOOKING_BACK = 0.55
NEEDED_PERSONAL = 1.2
NEEDED_QUESTION = 1.45
NEEDED_OTHERWISE = 1.55
SMALL_STORE = 0.3  # less is needed in a small store, where few words match by chance

# What is left out of a packet.
FLOOR = 0.12  # of the best score
NEW_WORDS = 0.2  # the share of a passage's words that the packet must not have yet
REPEATS = 2  # passages that may fall short of that, since a changed number can be the whole point
