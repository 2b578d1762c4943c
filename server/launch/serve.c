/* The child that a rank runs for a target. */
#include "server/launch/serve.h"

#include "common/base/failure.h"
#include "common/base/files.h"
#include "common/base/log.h"
#include "common/process/process.h"
#include "common/process/service.h"
#include "server/daemon.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The record follows the format, and serving follows the record. So a crash in between leaves a
 * target that holds nothing, and formatting it again loses nothing. */
static int format_once(const struct daemon_options *options)
{
	char recorded[ADDRESS_HOST_MAX], host[ADDRESS_HOST_MAX];
	int error = store_read_formatted(options->store, options->target, recorded);

	if (error == -ENOENT) {
		error = folder_make(options->path, 0700);
		if (!error)
			error = store_mark_folder(options->path);
		if (!error)
			error = daemon_format(options);
		if (!error)
			log_line("formatted %s", options->path);
	}
	if (error || strcmp(recorded, this_host(host)) == 0)
		return error;
	return store_write_formatted(options->store, options->target, host);
}

int serve_target(const char *store_path, uint32_t target, uint64_t rank_token,
		 bool resumes_stage_out)
{
	static struct store store;
	char path[PATH_MAX], log_path[PATH_MAX], name[32];
	const struct daemon_options options = {
		.store = &store,
		.target = target,
		.path = path,
		.listener = SPAWN_PASSED_FD,
		.rank_token = rank_token,
		.resumes_stage_out = resumes_stage_out,
	};

	snprintf(name, sizeof(name), "target-%u", target);
	/* Formatting starts threads, which a signal to stop must not reach. */
	int stops = service_prepare();
	int error = stops < 0 ? stops : store_open(store_path, &store);
	close(stops);
	if (!error)
		error = store_target_path(&store, target, path);
	/* A log that cannot be written is no reason not to serve. */
	if (!error && store_log_path(&store, name, log_path) == 0)
		log_open(log_path, name);
	if (!error)
		error = format_once(&options);
	if (!error)
		error = daemon_serve(&options);
	if (error)
		fprintf(stderr, "%s\n", failure_text(error));
	return error ? EXIT_FAILURE : EXIT_SUCCESS;
}
