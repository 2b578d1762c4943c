/* mkfs.weft: makes a store. */
#include "common/process/service.h"
#include "common/store/creation.h"
#include "common/store/settings.h"
#include "tools/support/output.h"
#include "tools/support/store_flags.h"

int main(int argc, char **argv)
{
	struct store_flags given = {0};
	const struct flag flags[] = {STORE_FLAGS(given), {0}};
	const struct command_line line = {
		.name = "mkfs.weft",
		.operands = "STORE",
		.about = "Make a Weft store in a new or empty folder.\n"
			 "'weft up STORE MOUNT' starts it.",
		.flags = flags,
		.operands_least = 1,
		.operands_most = 1,
	};
	char **operands = command_line_parse(&line, argc, argv);
	struct store store;

	service_ignore_warnings();
	settings_init(&store);
	store_flags_apply(&given, &store);
	int error = store_create(operands[0], &store);
	if (!error)
		print_line("Made the store %s, with %u target%s.", store.path, store.target_count,
			   plural(store.target_count));
	return command_finish(error);
}
