// Reads a text file as an editor may have saved it.
#pragma once

#include "analyzer/report/phrase.h"

// Returns the text as UTF-8 with plain line feeds, for the caller to free. Takes a byte-order mark, UTF-16,
// Windows-1252, and CRLF or CR line ends. Returns null and sets `error`, which names the file, if it cannot.
char *edited_file_read(const char *path, struct phrase *error);
