/* Reads and shows hints, under the names and in the precedence of ROMIO's PVFS2 driver. */
#include "engine/hints.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#define READ_SIEVE_BYTES (4 << 20)
#define WRITE_SIEVE_BYTES (512 << 10)
#define COMBINE_BYTES (16 << 20)
#define RANKS_PER_AGGREGATOR 16
#define BYTES_MAX (1 << 30)
#define STRIP_UNIT 4096

static const char *const settings[] = {"automatic", "enable", "disable"};

static const struct {
	const char *key;
	uint64_t maximum; /* of a number; 0 for an enum setting */
} table[HINT_COUNT] = {
	[HINT_POSIX + READ] = {"romio_pvfs2_posix_read"},
	[HINT_POSIX + WRITE] = {"romio_pvfs2_posix_write"},
	[HINT_DATATYPE + READ] = {"romio_pvfs2_dtype_read"},
	[HINT_DATATYPE + WRITE] = {"romio_pvfs2_dtype_write"},
	[HINT_LIST + READ] = {"romio_pvfs2_listio_read"},
	[HINT_LIST + WRITE] = {"romio_pvfs2_listio_write"},
	[HINT_LIST_OLD_NAME + READ] = {"romio_pvfs_listio_read"},
	[HINT_LIST_OLD_NAME + WRITE] = {"romio_pvfs_listio_write"},
	[HINT_SIEVE + READ] = {"romio_ds_read"},
	[HINT_SIEVE + WRITE] = {"romio_ds_write"},
	[HINT_SIEVE_BYTES + READ] = {"ind_rd_buffer_size", BYTES_MAX},
	[HINT_SIEVE_BYTES + WRITE] = {"ind_wr_buffer_size", BYTES_MAX},
	[HINT_COMBINE + READ] = {"romio_cb_read"},
	[HINT_COMBINE + WRITE] = {"romio_cb_write"},
	[HINT_COMBINE_BYTES] = {"cb_buffer_size", BYTES_MAX},
	[HINT_AGGREGATORS] = {"cb_nodes", INT32_MAX},
	[HINT_STRIPE_SIZE] = {"striping_unit", BYTES_MAX},
	[HINT_STRIPE_COUNT] = {"striping_factor", WEFT_TARGETS_MAX},
};

void hints_init(struct hints *hints, int ranks)
{
	*hints = (struct hints){.ranks = ranks};
	hints->values[HINT_SIEVE_BYTES + READ] = READ_SIEVE_BYTES;
	hints->values[HINT_SIEVE_BYTES + WRITE] = WRITE_SIEVE_BYTES;
	hints->values[HINT_COMBINE_BYTES] = COMBINE_BYTES;
	hints->values[HINT_AGGREGATORS] = howmany(ranks, RANKS_PER_AGGREGATOR);
}

static const char *skip_spaces(const char *text)
{
	while (isspace((unsigned char)*text))
		text++;
	return text;
}

static bool set_setting(struct hints *hints, enum hint hint, const char *text)
{
	text = skip_spaces(text);
	for (size_t i = 0; i < COUNT_OF(settings); i++) {
		size_t length = strlen(settings[i]);

		if (strncasecmp(text, settings[i], length) == 0 && !*skip_spaces(text + length)) {
			hints->values[hint] = i;
			return true;
		}
	}
	return false;
}

static bool set_number(struct hints *hints, enum hint hint, const char *text)
{
	char *end;
	long long number = strtoll(text, &end, 10);
	uint64_t maximum = hint == HINT_AGGREGATORS ? (uint64_t)hints->ranks : table[hint].maximum;

	if (hint == HINT_STRIPE_COUNT && number == -1) /* "all", as on Lustre */
		number = WEFT_TARGETS_MAX;
	if (number <= 0 || *skip_spaces(end))
		return false;
	if (hint < HINT_STRIPE_SIZE || !hints->layout_fixed)
		hints->values[hint] = MIN((uint64_t)number, maximum);
	return hints->values[hint] == (uint64_t)number;
}

bool hints_set(struct hints *hints, const char *key, const char *text)
{
	for (enum hint hint = 0; hint < HINT_COUNT; hint++) {
		if (strcmp(key, table[hint].key) == 0)
			return (table[hint].maximum ? set_number : set_setting)(hints, hint, text);
	}
	return false;
}

void hints_apply(struct hints *hints, MPI_Info info)
{
	char text[MPI_MAX_INFO_VAL + 1];
	int found;

	if (info == MPI_INFO_NULL)
		return;
	for (enum hint hint = 0; hint < HINT_COUNT; hint++) {
		if (!PMPI_Info_get(info, table[hint].key, MPI_MAX_INFO_VAL, text, &found) && found)
			hints_set(hints, table[hint].key, text);
	}
}

struct weft_layout hints_layout(const struct hints *hints)
{
	return (struct weft_layout){
		.stripe_size = roundup(hints->values[HINT_STRIPE_SIZE], STRIP_UNIT),
		.stripe_count = (uint32_t)hints->values[HINT_STRIPE_COUNT],
	};
}

void hints_fix_layout(struct hints *hints, const struct weft_layout *layout)
{
	hints->values[HINT_STRIPE_SIZE] = layout->stripe_size;
	hints->values[HINT_STRIPE_COUNT] = layout->stripe_count;
	hints->layout_fixed = true;
}

const char *hints_key(enum hint hint)
{
	return table[hint].key;
}

bool hints_key_is_for_combining(const char *key)
{
	for (enum hint hint = HINT_COMBINE; hint <= HINT_AGGREGATORS; hint++) {
		if (strcmp(key, table[hint].key) == 0)
			return true;
	}
	return false;
}

/* A path's hint that was left automatic is shown as what that came to. */
static enum setting setting_in_force(const struct hints *hints, enum hint hint)
{
	if (hints->values[hint] != AUTOMATIC || hint >= HINT_SIEVE)
		return hints->values[hint];

	enum direction direction = hint % 2;
	enum path path = hints_path(hints, direction);

	if (hint == HINT_DATATYPE + direction)
		return path == PATH_DATATYPE ? ENABLE : DISABLE;
	return hint >= HINT_LIST && path == PATH_LIST ? ENABLE : DISABLE;
}

void hints_format(const struct hints *hints, enum hint hint, char text[HINT_TEXT_MAX])
{
	if (table[hint].maximum)
		snprintf(text, HINT_TEXT_MAX, "%" PRIu64, hints->values[hint]);
	else
		snprintf(text, HINT_TEXT_MAX, "%s", settings[setting_in_force(hints, hint)]);
}

enum path hints_path(const struct hints *hints, enum direction direction)
{
	const uint64_t *values = hints->values + direction;

	if (values[HINT_POSIX] == ENABLE)
		return PATH_POSIX;
	if (values[HINT_DATATYPE] == ENABLE)
		return PATH_DATATYPE;
	if (values[HINT_LIST] == ENABLE || values[HINT_LIST_OLD_NAME] == ENABLE)
		return PATH_LIST;
	return values[HINT_DATATYPE] == DISABLE ? PATH_CLASSIC_LIST : PATH_DATATYPE;
}

uint64_t hints_sieve_bytes(const struct hints *hints, enum direction direction)
{
	const uint64_t *values = hints->values + direction;

	return values[HINT_POSIX] == ENABLE && values[HINT_SIEVE] != DISABLE
		       ? values[HINT_SIEVE_BYTES]
		       : 0;
}
