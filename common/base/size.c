/* Parses and formats sizes and counts. */
#include "common/base/size.h"

#include "common/base/failure.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define FRACTION_DIGITS_MAX 18

static const char unit_letters[] = "KMGTPE";

/* Text that was pasted from a document has no-break spaces. */
static const char *skip_blanks(const char *text)
{
	text += strspn(text, " \t\r\n");
	return strncmp(text, "\u00a0", 2) == 0 ? text + 2 : text;
}

/* Returns what follows the digits, or NULL if there are none or they overflow. */
static const char *read_digits(const char *text, uint64_t *value)
{
	char *end;

	errno = 0;
	*value = strtoull(text, &end, 10);
	return *text >= '0' && *text <= '9' && errno == 0 ? end : NULL;
}

/* Returns the bytes in the unit that is all of text, or 0. K, KB and KiB all mean 1024. */
static uint64_t read_unit(const char *text)
{
	uint64_t unit = 1;

	for (size_t i = 0; unit_letters[i] && unit == 1; i++) {
		if (strncasecmp(text, &unit_letters[i], 1) == 0) {
			unit = KIB << (10 * i);
			text += strncasecmp(text + 1, "i", 1) == 0 ? 2 : 1;
		}
	}
	if (strncasecmp(text, "b", 1) == 0)
		text++;
	return *skip_blanks(text) ? 0 : unit;
}

int size_parse(const char *text, uint64_t *bytes)
{
	uint64_t whole, fraction = 0, scale = 1;
	const char *rest = read_digits(skip_blanks(text), &whole);

	if (rest && *rest == '.') {
		const char *digits = rest + 1;

		rest = read_digits(digits, &fraction);
		if (rest && rest - digits > FRACTION_DIGITS_MAX)
			rest = NULL;
		for (; rest && digits < rest; digits++)
			scale *= 10;
	}
	uint64_t unit = rest ? read_unit(skip_blanks(rest)) : 0;
	/* A point with no unit may be a thousands separator. */
	if (unit == 0 || (unit == 1 && scale > 1))
		return failure(-EINVAL, "'%s' is not a size; write it like 1048576, 1M or 256 KiB",
			       text);

	unsigned __int128 part = (unsigned __int128)fraction * unit;
	unsigned __int128 total = (unsigned __int128)whole * unit + part / scale;
	if (part % scale != 0)
		return failure(-EINVAL, "'%s' is not a whole number of bytes", text);
	if (total > FILE_BYTES_MAX)
		return failure(-EINVAL, "'%s' is too large; sizes end below 8 EiB", text);
	*bytes = (uint64_t)total;
	return 0;
}

const char *size_format(uint64_t bytes, char text[SIZE_TEXT_MAX])
{
	size_t power = 0;

	if (bytes < KIB) {
		snprintf(text, SIZE_TEXT_MAX, "%" PRIu64 " B", bytes);
		return text;
	}
	while (bytes >> (10 * power) >= MIB)
		power++;
	uint64_t unit = KIB << (10 * power);
	int decimals = bytes % unit == 0 || bytes / unit >= 100 ? 0 : 1;
	snprintf(text, SIZE_TEXT_MAX, "%.*f %ciB", decimals, (double)bytes / (double)unit,
		 unit_letters[power]);
	return text;
}

int count_parse(const char *text, uint32_t least, uint32_t most, uint32_t *count)
{
	uint64_t value;
	const char *rest = read_digits(skip_blanks(text), &value);

	if (!rest || *skip_blanks(rest) || value < least || value > most)
		return failure(-EINVAL, "'%s' is not a whole number from %u to %u", text, least,
			       most);
	*count = (uint32_t)value;
	return 0;
}
