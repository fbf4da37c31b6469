"""The kinds of message that an import leaves out, as its report names them."""

from memlab import translatable

HOST_TEXT = translatable("the host's own instructions and notices")
SUMMARY = translatable("summaries written at a compaction")
LOCAL_COMMAND = translatable("commands that the host answered itself, and their output")
OWN_REQUEST = translatable("the host's own requests to the model")
COPY = translatable("copies of earlier messages")
NO_TEXT = translatable("messages without text, such as an image alone")
UNKNOWN = translatable("messages of a kind that memlab does not know")
UNFINISHED = translatable("answers that are still being written, or were cut off")
ATTACHMENT = translatable("the content of files that were attached to a prompt")
WHILE_OFF = translatable("messages of a turn for which memory was off")
REFUSED = translatable("forgotten or deleted, said while memory was off, or memlab's own")
