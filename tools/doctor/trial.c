/* The daemon's own count of datatype requests tells which path the job took. */
#include "tools/doctor/trial.h"

#include "common/base/failure.h"
#include "common/base/files.h"
#include "common/process/process.h"
#include "tools/doctor/program.h"
#include "tools/run/driver.h"
#include "tools/support/survey.h"

#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#define JOB_SOURCE "trial_job.c"
#define JOB_RANKS 2
#define FOLDERS_OPEN_MAX 16

struct trial {
	char weft[PATH_MAX];
	char folder[PATH_MAX], job[PATH_MAX], store[PATH_MAX], mount[PATH_MAX];
	bool mounts, is_left_running;
};

static int compile_job(const struct trial *trial)
{
	char mpicc[PATH_MAX], source[PATH_MAX];

	if (!program_find("mpicc", mpicc))
		return failure(-ENOPKG, "it cannot be tried, since mpicc is not in PATH; load your "
					"MPI's module, or install libopenmpi-dev or libmpich-dev");
	if (program_find_own(DRIVER_FOLDER_FROM_BINDIR "/" JOB_SOURCE, JOB_SOURCE, source))
		return failure(-ENOENT, JOB_SOURCE " is missing; install Weft again");
	return program_run(
		(const char *const[]){mpicc, "-std=gnu99", source, "-o", trial->job, NULL});
}

static int check_counts(const struct trial *trial, const char *said)
{
	struct survey survey;
	int error = survey_init(&survey, trial->store);

	if (error)
		return error;
	error = survey_take(&survey, SURVEY_TIMEOUT_MS);
	if (!error && survey.answers[0].status.counters.datatype_requests == 0)
		error = failure(-ENOTSUP, "the job missed the native path: %s",
				driver_is_excluded() ? "OMPI_MCA_io turns it off; unset that"
				: said[0]            ? said
						     : "its MPI did not load the driver");
	survey_fini(&survey);
	return error;
}

static int run_job(const struct trial *trial)
{
	char file[PATH_MAX], said[LAUNCHER_COMPLAINT_MAX];
	const char *names[DRIVER_VARIABLES_MAX];
	int error = driver_enable(DRIVER_PRELOADED, names);

	if (!error && setenv("WEFT_STORE", trial->store, 1) != 0)
		error = -ENOMEM;
	if (!error)
		error = path_format(file, "%s/trial", trial->mounts ? trial->mount : "weft:");
	if (!error)
		error = program_run_ranks((const char *const[]){trial->job, file, NULL}, JOB_RANKS,
					  said);
	return error ? error : check_counts(trial, said);
}

static int run_job_on_store(struct trial *trial)
{
	char host[ADDRESS_HOST_MAX];
	const char *const up[] = {trial->weft,  "up",
				  "--targets",  "1",
				  "--hosts",    this_host(host),
				  trial->store, trial->mounts ? trial->mount : NULL,
				  NULL};
	const char *const down[] = {trial->weft, "down", trial->store, NULL};
	int error = program_run(up);

	if (!error)
		error = run_job(trial);

	int down_error = store_exists(trial->store) ? program_run(down) : 0;

	trial->is_left_running = down_error != 0;
	return down_error ? failure(down_error, "%s is left, since %s", trial->store,
				    failure_text(down_error))
			  : error;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	(void)status, (void)kind, (void)place;
	return remove(path);
}

static int run_in_folder(struct trial *trial)
{
	int error = path_format(trial->store, "%s/store", trial->folder);

	if (!error)
		error = path_format(trial->mount, "%s/mount", trial->folder);
	if (!error)
		error = path_format(trial->job, "%s/job", trial->folder);
	if (!error)
		error = compile_job(trial);
	return error ? error : run_job_on_store(trial);
}

int trial_run(bool mounts)
{
	struct trial trial = {.mounts = mounts};
	const char *parent = getenv("TMPDIR");
	char template[PATH_MAX];
	sigset_t stops, before;
	int error = program_find_own("weft", "weft", trial.weft);

	if (!error)
		error = path_format(template, "%s/weft-doctor-XXXXXX",
				    parent && *parent ? parent : P_tmpdir);
	if (!error)
		error = path_absolute(template, trial.folder);
	if (error)
		return error;

	/* An interrupt takes effect once the store is gone. */
	sigemptyset(&stops);
	sigaddset(&stops, SIGINT);
	sigaddset(&stops, SIGTERM);
	sigaddset(&stops, SIGHUP);
	sigprocmask(SIG_BLOCK, &stops, &before);
	if (mkdtemp(trial.folder)) {
		error = run_in_folder(&trial);
		if (!trial.is_left_running)
			nftw(trial.folder, remove_entry, FOLDERS_OPEN_MAX,
			     FTW_DEPTH | FTW_MOUNT | FTW_PHYS);
	} else {
		error = path_failure("make", template);
	}
	sigprocmask(SIG_SETMASK, &before, NULL);
	return error;
}
