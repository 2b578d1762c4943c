/* Lists of hosts as people and schedulers write them. */
#include "tools/launch/hosts.h"

#include "common/base/failure.h"
#include "common/base/files.h"
#include "common/base/text.h"
#include "common/process/process.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FILE_BYTES_LIMIT (16 * MIB) /* a scheduler may list each host once a core */
#define DIGITS "0123456789"
#define BLANKS " \t\r"

static bool is_number(const char *text)
{
	return text[0] != '\0' && text[strspn(text, DIGITS)] == '\0';
}

/* The launch agent hands a name to a shell, and would take a leading dash for a flag. */
static int check_name(const char *name)
{
	if (strchr(name, '['))
		return failure(
			-EINVAL,
			"'%s' is a range; list each host, as 'scontrol show hostnames' does, "
			"or give no hosts to use the whole allocation",
			name);
	if (is_number(name))
		return failure(-EINVAL, "'%s' is not a host name; did you mean 'slots=%s'?", name,
			       name);
	bool is_plain = isalnum((unsigned char)name[0]) && strlen(name) < HOST_NAME_BYTES_MAX;
	for (const char *cursor = name; is_plain && *cursor; cursor++)
		is_plain = isascii(*cursor) && (isalnum(*cursor) || strchr("-._@", *cursor));
	return is_plain ? 0 : failure(-EINVAL, "'%s' is not a host name", name);
}

static int add_host(struct hosts *hosts, char *word)
{
	char own[ADDRESS_HOST_MAX], *colon = strchr(word, ':');
	const char *name = word;

	if (colon && is_number(colon + 1))
		*colon = '\0';
	int error = check_name(word);
	if (error)
		return error;
	if (strcasecmp(name, "localhost") == 0 || strcmp(name, "127.0.0.1") == 0)
		name = this_host(own);
	for (uint32_t i = hosts->count; i > 0; i--) {
		if (strcasecmp(hosts->names[i - 1], name) == 0)
			return 0;
	}
	if (hosts->count == HOSTS_MAX)
		return failure(-E2BIG, "there are more than %d hosts", HOSTS_MAX);
	snprintf(hosts->names[hosts->count++], HOST_NAME_BYTES_MAX, "%s", name);
	return 0;
}

static int check_count(const char *key, const char *value)
{
	static const char *const keys[] = {"slots", "max_slots", "max-slots", "cpu", "count"};
	struct guess guess = {.typed = key};

	for (size_t i = 0; i < ARRAY_LENGTH(keys); i++)
		guess_offer(&guess, keys[i]);
	if (guess.distance > 0)
		return failure(-EINVAL, "unknown key '%s'; did you mean '%s'?", key, guess.nearest);
	return is_number(value) ? 0 : failure(-EINVAL, "%s: '%s' is not a number", key, value);
}

/* Makes "slots = 4" one word. */
static void close_up_equals(char *line)
{
	char *end = line;

	for (const char *cursor = line; *cursor; cursor++) {
		bool is_beside =
			cursor[strspn(cursor, BLANKS)] == '=' || (end > line && end[-1] == '=');

		if (!strchr(BLANKS, *cursor) || !is_beside)
			*end++ = *cursor;
	}
	*end = '\0';
}

static int parse_line(struct hosts *hosts, char *line)
{
	int error = 0;

	if (strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
		line += strlen(BYTE_ORDER_MARK);
	line[strcspn(line, "#")] = '\0';
	close_up_equals(line);
	for (char *word; !error && (word = strsep(&line, BLANKS ","));) {
		char *value = strchr(word, '=');

		if (value) {
			*value = '\0';
			error = check_count(word, value + 1);
		} else if (word[0] != '\0') {
			error = add_host(hosts, word);
		}
	}
	return error;
}

int hosts_parse(struct hosts *hosts, char *text, const char *source_name)
{
	const char *line_ends = strchr(text, '\n') ? "\n" : "\r";
	bool has_lines = strpbrk(text, line_ends);

	for (unsigned number = 1; text; number++) {
		int error = parse_line(hosts, strsep(&text, line_ends));

		if (error && has_lines)
			return failure(error, "%s, line %u: %s", source_name, number,
				       failure_text(error));
		if (error)
			return failure(error, "%s: %s", source_name, failure_text(error));
	}
	return hosts->count ? 0 : failure(-EINVAL, "%s names no host", source_name);
}

int hosts_read(struct hosts *hosts, const char *path)
{
	char *text = malloc(FILE_BYTES_LIMIT + 1);

	if (!text)
		return -ENOMEM;
	int result = (int)file_read(path, text, FILE_BYTES_LIMIT + 1);
	if (result >= 0 && strlen(text) < (size_t)result)
		result = failure(-EINVAL, "%s is not UTF-8 text", path);
	if (result >= 0)
		result = hosts_parse(hosts, text, path);
	free(text);
	return result;
}

int hosts_from_flags(struct hosts *hosts, const char *list, const char *path)
{
	if (!list)
		return path ? hosts_read(hosts, path) : 0;
	char *text = strdup(list);
	int error = text ? hosts_parse(hosts, text, "--hosts") : -ENOMEM;
	free(text);
	return error;
}

char *hosts_join(const struct hosts *hosts, char separator)
{
	char *text = calloc(hosts->count + 1, HOST_NAME_BYTES_MAX), *end = text;

	for (uint32_t i = 0; text && i < hosts->count; i++) {
		if (i > 0)
			*end++ = separator;
		end = stpcpy(end, hosts->names[i]);
	}
	return text;
}

bool host_is_local(const char *name)
{
	char own[ADDRESS_HOST_MAX];
	size_t short_bytes = strcspn(this_host(own), ".");

	return strcasecmp(name, own) == 0 ||
	       (strlen(name) == short_bytes && strncasecmp(name, own, short_bytes) == 0);
}

bool hosts_are_local(const struct hosts *hosts)
{
	for (uint32_t i = 0; i < hosts->count; i++) {
		if (!host_is_local(hosts->names[i]))
			return false;
	}
	return true;
}
