/* The record has four lines: the launcher's name, its program, WEFT_SSH's further words, and the
 * Slurm job, if any, within which the store was started. */
#include "tools/launch/launcher_choice.h"

#include "common/base/failure.h"
#include "common/base/files.h"
#include "common/process/command_line.h"
#include "common/process/process.h"
#include "tools/launch/slurm_job.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define VERSION_TIMEOUT_MS 20000
#define JOB_BYTES_MAX 20

struct record {
	char text[PATH_MAX + LAUNCHER_ARGUMENTS_MAX + JOB_BYTES_MAX + 32];
	const struct launcher_kind *kind; /* or NULL */
	const char *program, *arguments;  /* or NULL */
	bool is_of_this_job;
};

static const struct launcher_kind *kind_named(const char *name)
{
	const struct launcher_kind *kind = launcher_kinds;

	while (kind->name && strcmp(kind->name, name) != 0)
		kind++;
	return kind->name ? kind : NULL;
}

void launcher_check_name(const char *name)
{
	if (name && !kind_named(name))
		command_misused("--launcher: '%s' is not mpirun, srun or ssh", name);
}

static bool lacks_job(const struct launcher_kind *kind)
{
	return kind->runs_steps && !slurm_job_id()[0];
}

/* A record that is missing, damaged or of no use here is as good as none. */
static void read_record(const struct store *store, struct record *record)
{
	char path[PATH_MAX], *cursor = record->text;
	struct stat file;

	if (path_format(path, "%s/launcher", store->path) != 0 || stat(path, &file) != 0 ||
	    file_read(path, record->text, sizeof(record->text)) < 0)
		return;
	const struct launcher_kind *kind = kind_named(strsep(&cursor, "\n"));
	const char *program = strsep(&cursor, "\n"), *arguments = strsep(&cursor, "\n");
	const char *job = strsep(&cursor, "\n");
	if (!kind || lacks_job(kind))
		return;
	record->kind = kind;
	record->is_of_this_job = job && strcmp(job, slurm_job_id()) == 0;
	/* Root must not run a program of the store's owner's choosing. */
	if (arguments && file.st_uid == geteuid() && access(program, X_OK) == 0) {
		record->program = program;
		record->arguments = arguments;
	}
}

char *launcher_record(const struct launcher *launcher)
{
	char *text;

	return asprintf(&text, "%s\n%s\n%s\n%.*s", launcher->kind->name, launcher->program,
			launcher->arguments, JOB_BYTES_MAX, slurm_job_id()) < 0
		       ? NULL
		       : text;
}

static bool find_program(const char *name, char path[PATH_MAX])
{
	if (!strchr(name, '/'))
		return program_find(name, path);
	return access(name, X_OK) == 0 && path_absolute(name, path) == 0;
}

/* The value is a program, whose name may have blanks; or else a program and its arguments. */
static int take_ssh_variable(struct launcher *launcher, const char *value)
{
	char name[PATH_MAX];
	int bytes = (int)strcspn(value, " \t");

	if (find_program(value, launcher->program))
		return 0;
	if (strlen(value + bytes) >= sizeof(launcher->arguments))
		return failure(-E2BIG, "WEFT_SSH has more than %d bytes of arguments",
			       LAUNCHER_ARGUMENTS_MAX - 1);
	snprintf(launcher->arguments, sizeof(launcher->arguments), "%s", value + bytes);
	if (path_format(name, "%.*s", bytes, value) != 0 || !find_program(name, launcher->program))
		return failure(-ENOENT,
			       "WEFT_SSH names '%.*s', which is no program that can be run", bytes,
			       value);
	return 0;
}

static int choose_program(struct launcher *launcher, const struct record *record, bool prefers_path)
{
	const struct launcher_kind *kind = launcher->kind;
	const char *ssh = kind->runs_shell ? getenv("WEFT_SSH") : NULL;

	if (ssh && ssh[0])
		return take_ssh_variable(launcher, ssh);
	bool is_in_path = program_find(kind->name, launcher->program);
	if (record->program && (!is_in_path || !prefers_path || kind->runs_shell)) {
		snprintf(launcher->arguments, sizeof(launcher->arguments), "%s", record->arguments);
		return path_format(launcher->program, "%s", record->program);
	}
	return is_in_path ? 0 : failure(-ENOENT, "%s is not in PATH; %s", kind->name, kind->remedy);
}

static bool has_mark(const struct launcher_kind *kind, const char *text)
{
	for (const char *const *mark = kind->marks; *mark; mark++) {
		if (strstr(text, *mark))
			return true;
	}
	return false;
}

static int recognise(struct launcher *launcher)
{
	const char *const argv[] = {launcher->program, "--version", NULL};
	char text[LAUNCHER_COMPLAINT_MAX], all[16 * KIB];
	int output = memfd_create("version", MFD_CLOEXEC), status;

	if (output < 0)
		return failure(-errno, "cannot keep the output of %s: %m", launcher->program);
	pid_t pid = process_spawn(&(struct spawn){
		.argv = argv, .output_fd = output, .error_fd = output, .own_session = true});
	if (pid > 0 && !process_wait(pid, VERSION_TIMEOUT_MS, &status))
		launcher_end(pid, 0);
	ssize_t bytes = pread(output, all, sizeof(all) - 1, 0);
	all[MAX(bytes, 0)] = '\0';
	launcher_complaint(output, 0, text);
	close(output);
	if (pid < 0)
		return pid;
	for (const struct launcher_kind *kind = launcher->kind; kind->name; kind++) {
		if (has_mark(kind, all)) {
			launcher->kind = kind;
			return 0;
		}
	}
	return failure(-ENOEXEC,
		       "%s is neither Open MPI's nor Hydra; put one of those first in PATH, or use "
		       "--launcher ssh. To --version it says: %s",
		       launcher->program, text[0] ? text : "nothing");
}

/* A container within a job may have its variables, but no srun. */
static bool can_run_steps(void)
{
	char path[PATH_MAX];

	return slurm_job_id()[0] && program_find("srun", path);
}

int launcher_choose(struct launcher *launcher, const struct launcher_wish *wish,
		    const struct store *store)
{
	struct record record = {0};

	if (store && !wish->name)
		read_record(store, &record);
	if (wish->prefers_job && !wish->name && !record.is_of_this_job && can_run_steps())
		record = (struct record){.kind = kind_named("srun")};
	*launcher = (struct launcher){
		.kind = record.kind ? record.kind : kind_named(wish->name ? wish->name : "mpirun")};
	if (lacks_job(launcher->kind))
		return failure(
			-EINVAL,
			"%s works only within a job, and SLURM_JOB_ID is not set; use sbatch or "
			"salloc, or choose another --launcher",
			launcher->kind->name);
	int error = choose_program(launcher, &record, wish->prefers_path);
	return error || !launcher->kind->marks[0] ? error : recognise(launcher);
}
