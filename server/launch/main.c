/* weftd: as an MPI rank it starts and supervises daemons; with --serve it is one of them. */
#include "common/base/failure.h"
#include "common/base/files.h"
#include "common/base/size.h"
#include "common/process/command_line.h"
#include "server/launch/launch.h"
#include "server/launch/serve.h"

#include <stdlib.h>
#include <string.h>

static uint32_t target_from(const char *text)
{
	uint32_t target;
	int error = count_parse(text, 0, TARGETS_MAX - 1, &target);

	if (error)
		command_misused("a target's number: %s", failure_text(error));
	return target;
}

static uint32_t seconds_from(const char *text)
{
	uint32_t seconds;
	int error = count_parse(text, 1, 3600, &seconds);

	if (error)
		command_misused("--wait: %s", failure_text(error));
	return seconds;
}

static void choose_targets(struct launch *launch, const char *list)
{
	char number[16];

	memset(launch->wanted, !list, sizeof(launch->wanted));
	while (list && *list) {
		size_t bytes = strcspn(list, ",");

		*(char *)mempcpy(number, list, MIN(bytes, sizeof(number) - 1)) = '\0';
		if (strcmp(number, "none") != 0)
			launch->wanted[target_from(number)] = true;
		list += bytes + (list[bytes] == ',');
	}
}

int main(int argc, char **argv)
{
	static struct launch launch;
	static char mount_path[PATH_MAX];
	const char *only = NULL, *remote = NULL, *tells_weft_up = NULL, *serve = NULL, *token = "";
	const char *wait = "8";
	const struct flag flags[] = {
		{"mount", 0, "DIR", "also mount the store there, on every host",
		 &launch.mount_path},
		{"options", 'o', "LIST", "options for those mounts", &launch.mount_options,
		 .joins = true},
		{"interface", 0, "NAME", "listen on this network interface", &launch.interface},
		{"only", 0, "TARGETS", "start just these targets, such as 0,2", &only},
		{"wait", 0, "SECONDS", "how long a rank may take to answer (default 8)", &wait},
		{"remote-clients", 0, NULL, NULL, &remote},
		{"report", 0, NULL, NULL, &tells_weft_up},
		{"serve", 0, "TARGET", NULL, &serve},
		{"token", 0, "NUMBER", NULL, &token},
		{0},
	};
	const struct command_line line = {
		.name = "weftd",
		.operands = "STORE",
		.about = "Serve the targets of a Weft store. Start it with 'weft up STORE',\n"
			 "or with 'mpirun -n N weftd STORE' for a rank a target.",
		.flags = flags,
		.operands_least = 1,
		.operands_most = 1,
	};

	launch.store_path = command_line_parse(&line, argc, argv)[0];
	if (serve)
		return serve_target(launch.store_path, target_from(serve),
				    strtoull(token, NULL, 10));
	if (launch.mount_path) {
		int error = path_absolute(launch.mount_path, mount_path);

		if (error)
			command_misused("--mount: %s", failure_text(error));
		launch.mount_path = mount_path;
	}
	choose_targets(&launch, only);
	launch.timeout_seconds = seconds_from(wait);
	launch.has_remote_clients = remote;
	launch.tells_weft_up = tells_weft_up;
	return rank_run(&launch);
}
