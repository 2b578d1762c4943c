/* Handling what people typed: trimming it, showing it safely, and guessing what they meant. */
#pragma once

#include "layout/base.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Cuts white space from both ends, in place, and returns the new start. */
char *text_trim(char *text);

/* Copies text with each control character as \xNN, so that it cannot drive a terminal or forge a
 * line. Drops what does not fit. Returns escaped. */
const char *text_escape(const char *text, char *escaped, size_t capacity);

/* Finds the name nearest to a mistyped one. Set typed, zero the rest, and offer every name. */
struct guess {
	const char *typed;
	const char *nearest;
	size_t distance;
};

void guess_offer(struct guess *guess, const char *name);
