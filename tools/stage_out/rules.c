/* A rule's file is named after its paths, so that adding one takes no lock. */
#include "tools/stage_out/rules.h"

#include "common/base/failure.h"
#include "common/base/files.h"
#include "tools/support/owner_key.h"

#include <fcntl.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PREFIX "rule-"
#define HASH_BYTES 16
#define FINISHED "finished"
#define HEADER "weft stage-out 1 "
#define TEXT_BYTES_MAX (2 * PATH_MAX + 64)

static int path_of(const struct store *store, const char *name, char path[PATH_MAX])
{
	return path_format(path, "%s/" STORE_STAGE_OUT "/%s", store->path, name);
}

/* Paths may have newlines, so the source's length comes first. Returns where the paths begin. */
static const char *format(const struct rule *rule, char text[TEXT_BYTES_MAX])
{
	snprintf(text, TEXT_BYTES_MAX, HEADER "%s %zu\n%s\n%s\n", rule->deletes ? "delete" : "keep",
		 strlen(rule->source), rule->source, rule->destination);
	return strchr(text, '\n') + 1;
}

/* What does not come out of format() again is refused. */
static bool parse(const char *text, struct rule *rule)
{
	const char *paths = strchr(text, '\n');
	const char *length = paths ? memrchr(text, ' ', (size_t)(paths++ - text)) : NULL;
	size_t source_bytes = length ? strtoul(length, NULL, 10) : PATH_MAX;
	char again[TEXT_BYTES_MAX];

	if (source_bytes >= PATH_MAX || strlen(paths) < source_bytes + 2)
		return false;
	const char *destination = paths + source_bytes + 1;

	rule->deletes = strncmp(text, HEADER "delete ", strlen(HEADER "delete ")) == 0;
	snprintf(rule->source, PATH_MAX, "%.*s", (int)source_bytes, paths);
	snprintf(rule->destination, PATH_MAX, "%.*s", (int)strlen(destination) - 1, destination);
	format(rule, again);
	return rule->source[0] == '/' && rule->destination[0] == '/' && strcmp(text, again) == 0;
}

static int read_one(const struct store *store, const char *name, struct rules *rules)
{
	char path[PATH_MAX], text[TEXT_BYTES_MAX];
	int error = path_of(store, name, path);
	ssize_t bytes = error ? error : owner_file_read(path, text, sizeof(text));

	if (bytes < 0)
		return bytes == -ENOENT ? 0 : (int)bytes;
	if (rules->count == RULES_MAX)
		return failure(-E2BIG, "%s has more than %d stage-outs", store->path, RULES_MAX);
	if (!parse(text, &rules->each[rules->count]))
		return failure(-EINVAL, "%s is damaged, or of a later release", path);
	rules->count++;
	return 0;
}

static int compare_rules(const void *left, const void *right)
{
	const struct rule *a = left, *b = right;
	int order = strcmp(a->source, b->source);

	return order ? order : strcmp(a->destination, b->destination);
}

int rules_read(const struct store *store, struct rules *rules)
{
	DIR *folder = folder_open(store->path, STORE_STAGE_OUT);
	int error = folder || errno == ENOENT ? 0 : path_failure("list the rules of", store->path);

	rules->count = 0;
	for (const char *name; (name = folder_next(folder, PREFIX));) {
		if (!error && strlen(name) == strlen(PREFIX) + 2 * HASH_BYTES)
			error = read_one(store, name, rules);
	}
	qsort(rules->each, rules->count, sizeof(*rules->each), compare_rules);
	return error;
}

int rules_add(const struct store *store, const struct rule *rule)
{
	char text[TEXT_BYTES_MAX], name[sizeof(PREFIX) + 2 * HASH_BYTES] = PREFIX, path[PATH_MAX];
	const char *paths = format(rule, text);
	unsigned char hash[HASH_BYTES];

	crypto_generichash(hash, sizeof(hash), (const unsigned char *)paths, strlen(paths), NULL,
			   0);
	sodium_bin2hex(name + strlen(PREFIX), 2 * HASH_BYTES + 1, hash, sizeof(hash));
	int error = path_format(path, "%s/" STORE_STAGE_OUT, store->path);
	if (!error)
		error = folder_make(path, 0755);
	if (!error)
		error = path_of(store, name, path);
	rules_mark_finished(store, false);
	return error ? error : file_replace(path, text, 0600);
}

int rules_remove_all(const struct store *store)
{
	DIR *folder = folder_open(store->path, STORE_STAGE_OUT);
	char path[PATH_MAX];
	int error = 0;

	for (const char *name; (name = folder_next(folder, PREFIX));) {
		if (!error)
			error = path_of(store, name, path);
		if (!error && unlink(path) != 0 && errno != ENOENT)
			error = path_failure("remove", path);
	}
	return error;
}

/* If the mark cannot be made, the stage-out counts as unfinished, which is the safe side. */
void rules_mark_finished(const struct store *store, bool is_finished)
{
	char path[PATH_MAX];

	if (path_of(store, FINISHED, path) != 0)
		return;
	if (!is_finished)
		unlink(path);
	else
		close(open(path, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0644));
}

/* A listing is never older than the folder, even on NFS. */
bool rules_are_finished(const struct store *store)
{
	DIR *folder = folder_open(store->path, STORE_STAGE_OUT);
	bool is_found = false;

	while (folder_next(folder, FINISHED))
		is_found = true;
	return is_found;
}
