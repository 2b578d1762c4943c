/* Reads -o, as people and fstab give it. */
#include "fuse/options.h"

#include "common/base/failure.h"
#include "common/base/text.h"
#include "layout/wire/messages.h"

#include <stdlib.h>
#include <string.h>

#define CACHE_SECONDS_DEFAULT 1
#define CACHE_SECONDS_MAX 86400

static const char *const own[] = {"timeout", "cache", "ro", "rw", "allow_other", "noexec", "exec"};

/* For mount(8) and systemd, or how every Weft mount is anyway. */
static const char *const ignored[] = {
	"_netdev", "auto",   "defaults", "noatime", "noauto", "nodev",    "nodiratime", "nofail",
	"nosuid",  "nouser", "user",     "users",   "async",  "relatime", "comment",    "owner",
};

static int parse_seconds(const char *name, const char *text, double least, double most,
			 double *seconds)
{
	char *end = NULL;

	*seconds = text ? strtod(text, &end) : 0;
	if (!text || end == text || *end || !(*seconds >= least && *seconds <= most))
		return failure(-EINVAL, "-o %s needs a number of seconds from %g to %g, not \"%s\"",
			       name, least, most, text ? text : "");
	return 0;
}

static int ignore_or_refuse(const char *name)
{
	struct guess guess = {.typed = name};

	for (size_t i = 0; i < ARRAY_LENGTH(ignored); i++)
		if (strcmp(name, ignored[i]) == 0)
			return 0;
	if (!*name || strncmp(name, "x-", 2) == 0)
		return 0;
	for (size_t i = 0; i < ARRAY_LENGTH(own); i++)
		guess_offer(&guess, own[i]);
	return failure(-EINVAL, "unknown option \"%s\"; did you mean %s?", name, guess.nearest);
}

static int parse_one(char *option, struct mount_options *options)
{
	char *value = option;
	const char *name = text_trim(strsep(&value, "="));
	double seconds;
	int error = 0;

	if (value)
		value = text_trim(value);
	if (strcmp(name, "timeout") == 0) {
		error = parse_seconds(name, value, 0.001, TIMEOUT_SECONDS_MAX, &seconds);
		options->timeout_ms = error ? 0 : (uint32_t)(seconds * 1e3);
		return error;
	}
	if (strcmp(name, "cache") == 0) {
		error = parse_seconds(name, value, 0, CACHE_SECONDS_MAX, &seconds);
		options->cache_us = error ? 0 : (uint64_t)(seconds * 1e6);
		return error;
	}
	if (strcmp(name, "ro") == 0 || strcmp(name, "rw") == 0)
		options->read_only = name[1] == 'o';
	else if (strcmp(name, "noexec") == 0 || strcmp(name, "exec") == 0)
		options->no_exec = name[0] == 'n';
	else if (strcmp(name, "allow_other") == 0)
		options->allow_other = true;
	else
		return ignore_or_refuse(name);
	return value ? failure(-EINVAL, "-o %s takes no value", name) : 0;
}

int options_parse(const char *list, struct mount_options *options)
{
	char *copy = strdup(list ? list : ""), *rest = copy;
	int error = copy ? 0 : -ENOMEM;

	*options = (struct mount_options){.cache_us = CACHE_SECONDS_DEFAULT * 1000000ULL};
	while (rest && !error)
		error = parse_one(strsep(&rest, ","), options);
	free(copy);
	return error;
}
