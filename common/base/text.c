/* Handling what people typed. */
#include "common/base/text.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#define WHITE_SPACE " \t\r\n\v\f"
#define COMPARED_BYTES_MAX 64

char *text_trim(char *text)
{
	text += strspn(text, WHITE_SPACE);
	for (size_t end = strlen(text); end > 0 && strchr(WHITE_SPACE, text[end - 1]); end--)
		text[end - 1] = '\0';
	return text;
}

/* The bytes of the control character at text, or 0. Those from U+0080 to U+009F take two. */
static size_t control_bytes(const unsigned char *text)
{
	if (text[0] < 0x20 || text[0] == 0x7f)
		return 1;
	return text[0] == 0xc2 && text[1] >= 0x80 && text[1] <= 0x9f ? 2 : 0;
}

const char *text_escape(const char *text, char *escaped, size_t capacity)
{
	const unsigned char *cursor = (const unsigned char *)text;
	size_t used = 0, to_escape = 0;

	for (; *cursor && used + sizeof("\\xNN") <= capacity; cursor++) {
		if (to_escape == 0)
			to_escape = control_bytes(cursor);
		if (to_escape == 0) {
			escaped[used++] = (char)*cursor;
			continue;
		}
		used += (size_t)snprintf(escaped + used, capacity - used, "\\x%02x", *cursor);
		to_escape--;
	}
	escaped[used] = '\0';
	return escaped;
}

/* Levenshtein's distance, ignoring case. */
static size_t edit_distance(const char *a, const char *b)
{
	size_t a_bytes = strnlen(a, COMPARED_BYTES_MAX), b_bytes = strnlen(b, COMPARED_BYTES_MAX);
	size_t row[COMPARED_BYTES_MAX + 1];

	for (size_t j = 0; j < ARRAY_LENGTH(row); j++)
		row[j] = j;
	for (size_t i = 0; i < a_bytes; i++) {
		size_t diagonal = row[0]++;

		for (size_t j = 0; j < b_bytes; j++) {
			bool same = tolower((unsigned char)a[i]) == tolower((unsigned char)b[j]);
			size_t cost = MIN(diagonal + !same, MIN(row[j], row[j + 1]) + 1);

			diagonal = row[j + 1];
			row[j + 1] = cost;
		}
	}
	return row[b_bytes];
}

void guess_offer(struct guess *guess, const char *name)
{
	/* A part of a name, such as "size" for "stripe-size", counts as one slip. */
	bool is_part = strlen(guess->typed) >= 3 && strcasestr(name, guess->typed);
	size_t distance = edit_distance(guess->typed, name);

	if (is_part)
		distance = MIN(distance, 1);
	if (!guess->nearest || distance < guess->distance) {
		guess->nearest = name;
		guess->distance = distance;
	}
}
