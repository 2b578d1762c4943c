/* weft layout: shows or sets how a file, or a directory's new files, are striped. */
#include "common/base/failure.h"
#include "common/base/size.h"
#include "common/process/command_line.h"
#include "layout/striping.h"
#include "tools/layout/layout_access.h"
#include "tools/support/commands.h"
#include "tools/support/output.h"
#include "tools/support/store_flags.h"

#include <inttypes.h>
#include <string.h>

#define STRIPS_DRAWN_MAX 48

static void print_json(const struct layout_info *info)
{
	json_t *targets = json_array();

	for (uint32_t i = 0; !info->is_directory && i < info->layout.stripe_count; i++)
		json_array_append_new(targets, json_integer(info->targets[i]));
	json_print_and_free(json_pack(
		"{sIsIsosbsb}", "stripe_size", (json_int_t)info->layout.stripe_size, "stripe_count",
		(json_int_t)info->layout.stripe_count, "targets", targets, "local",
		info->layout.flags & WEFT_LAYOUT_LOCAL, "spread", info->has_spread));
}

static void print_directory(const char *path, const struct layout_info *info)
{
	const struct weft_layout *layout = &info->layout;
	char size[SIZE_TEXT_MAX];

	if (layout->flags & WEFT_LAYOUT_LOCAL)
		print_line("%s: each new file stays on one target of its creator's host", path);
	else
		print_line("%s: new files get strips of %s over %u target%s", path,
			   size_format(layout->stripe_size, size), layout->stripe_count,
			   plural(layout->stripe_count));
	print_line("%s: its entries are %s", path,
		   info->has_spread ? "spread over the targets" : "on one target");
}

/* A row for each target, and a column for each of the file's first strips. */
static void print_map(const struct location *location, const struct layout_info *info,
		      const struct striping *striping, uint64_t strips)
{
	static const char *const headings[] = {">TARGET", "HOST", ">BYTES", "STRIPS", NULL};
	static struct store store;
	struct libscols_table *table = table_new(headings);
	bool knows_hosts = store_open(location->store, &store) == 0;

	for (uint32_t object = 0; object < striping->object_count; object++) {
		char row[4 * STRIPS_DRAWN_MAX + 1] = "", *end = row;
		struct address address;

		for (uint64_t strip = 0; strip < MIN(strips, STRIPS_DRAWN_MAX); strip++) {
			uint64_t offset = strip * striping->strip_bytes;

			end = stpcpy(end,
				     glyph(striping_locate(striping, offset).object == object));
		}
		bool has_host = knows_hosts &&
				store_read_address(&store, info->targets[object], &address) == 0;
		table_cell(table, "%u", info->targets[object]);
		table_cell(table, "%s", has_host ? address.host : "-");
		table_size_cell(table, striping_bytes_below(striping, object, info->size));
		table_cell(table, "%s", row);
	}
	table_print_and_free(table);
}

static int print_file(const char *path, const struct location *location,
		      const struct layout_info *info)
{
	const struct striping striping = {
		.kind = STRIPING_ROUND_ROBIN,
		.object_count = info->layout.stripe_count,
		.ring_size = info->layout.stripe_count,
		.strip_bytes = info->layout.stripe_size,
	};
	char size[SIZE_TEXT_MAX], strip_size[SIZE_TEXT_MAX];

	if (striping_check(&striping))
		return failure(-EPROTO, "%s has a layout that this Weft does not know", path);
	uint64_t strips = (info->size + striping.strip_bytes - 1) / striping.strip_bytes;
	print_line("%s: %s in strips of %s over %u target%s", path, size_format(info->size, size),
		   size_format(striping.strip_bytes, strip_size), striping.object_count,
		   plural(striping.object_count));
	putchar('\n');
	print_map(location, info, &striping, strips);
	if (strips > STRIPS_DRAWN_MAX)
		printf("\nThe map shows the first %d of %" PRIu64 " strips.\n", STRIPS_DRAWN_MAX,
		       strips);
	return 0;
}

static int run(const char *path, const struct layout_change *change, bool as_json)
{
	static struct layout_info info;
	struct location location;
	int error = location_find(path, true, &location);

	if (error)
		return error;
	error = layout_access(&location, change, &info);
	if (error)
		return failure(error, "%s: %s", path, failure_text(error));
	if (as_json)
		print_json(&info);
	else if (info.is_directory)
		print_directory(path, &info);
	else
		error = print_file(path, &location, &info);
	return error;
}

int command_layout(int argc, char **argv)
{
	struct store_flags given = {0};
	const char *local = NULL, *no_local = NULL, *spread = NULL, *json = NULL;
	const struct flag flags[] = {
		{"stripe-size", 0, "SIZE", "set the bytes in a strip", &given.stripe_size},
		{"stripe-count", 0, "COUNT", "set the targets that a file spans, or 'all'",
		 &given.stripe_count},
		{"local", 0, NULL, "keep a directory's new files on their creator's host", &local},
		{"no-local", 0, NULL, "undo --local", &no_local},
		{"spread", 0, NULL, "spread a directory's entries over the targets", &spread},
		{"json", 0, NULL, "print JSON", &json},
		{0},
	};
	const struct command_line line = {
		.name = "weft layout",
		.operands = "PATH",
		.about = "Show how a file is striped, or set that for a new file or for\n"
			 "what is created in a directory.",
		.flags = flags,
		.operands_least = 1,
		.operands_most = 1,
	};
	const char *path = command_line_parse(&line, argc, argv)[0];
	struct store asked = {0};

	if (local && no_local)
		command_misused("give --local or --no-local, not both");
	store_flags_apply(&given, &asked);
	const struct layout_change change = {
		.stripe_size = asked.stripe_size,
		.stripe_count = given.stripe_count && asked.stripe_count == 0 ? TARGETS_MAX
									      : asked.stripe_count,
		.sets_local = local || no_local,
		.local = local,
		.spreads = spread,
	};
	bool changes = change.stripe_size || change.stripe_count || change.sets_local || spread;
	return command_finish(run(path, changes ? &change : NULL, json));
}
