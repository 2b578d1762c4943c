/* mkfs.weft: makes a store. */
#include "client_lib/common/settings.h"
#include "client_lib/common/text.h"
#include "tools/common/store_flags.h"

#include <stdio.h>

int main(int argc, char **argv)
{
	struct store_flags given = {0};
	const struct flag flags[] = {STORE_FLAGS(given), {0}};
	const struct command_line line = {
		.name = "mkfs.weft",
		.operands = "STORE",
		.about = "Make a Weft store in a new or empty folder. 'weft up STORE MOUNT' starts "
			 "it.",
		.flags = flags,
		.operands_least = 1,
		.operands_most = 1,
	};
	char **operands = command_line_parse(&line, argc, argv);
	struct store store;
	char shown[PATH_MAX];

	settings_init(&store);
	store_flags_apply(&given, &store);
	int error = store_create(operands[0], &store);
	if (!error)
		printf("Made the store %s, with %u target%s.\n",
		       text_escape(store.path, shown, sizeof(shown)), store.target_count,
		       store.target_count == 1 ? "" : "s");
	return command_finish(error);
}
