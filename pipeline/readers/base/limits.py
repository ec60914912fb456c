"""How much a reader takes on. Past a limit the record is rejected as `too_large`. The manual lists them."""

MAX_RECORD_BYTES = 128 << 20
MAX_HTML_BYTES = 32 << 20  # a parsed page takes some 20 times its size
MAX_MESSAGE_BYTES = 64 << 20  # of a mail message, with its attachments
MAX_WIKI_PAGE_BYTES = 16 << 20  # MediaWiki allows 2 MiB, and XML's escapes lengthen that
# For a parser in a child process. A record gets as many seconds of CPU again for each MiB.
PARSER_MEMORY_BYTES = 2 << 30
PARSER_SECONDS = 20.0
MAX_PIXELS = 64_000_000  # of an image, each of which takes 4 bytes when decoded
MAX_FIELD_DEPTH = 100
MAX_HTML_DEPTH = 4096
MAX_HTML_TEMPLATES = 10_000  # the parser writes nested ones out by recursion, and would overflow its stack
MAX_ARCHIVE_DEPTH = 4
# Text compresses 3 to 10 times, and the most repetitive logs 200 times. Small files may have any ratio.
MAX_RATIO = 1000
RATIO_FREE_BYTES = 256 << 20
