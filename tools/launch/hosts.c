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

const char *host_without_user(const char *name)
{
	const char *at = strrchr(name, '@');

	return at ? at + 1 : name;
}

size_t host_user_bytes(const char *name)
{
	const char *at = strrchr(name, '@');

	return at ? (size_t)(at - name) : 0;
}

const char *hosts_find(const struct hosts *hosts, const char *name)
{
	for (uint32_t i = hosts->count; i > 0; i--) {
		if (strcasecmp(host_without_user(hosts->names[i - 1]), host_without_user(name)) ==
		    0)
			return hosts->names[i - 1];
	}
	return NULL;
}

bool host_is_same(const char *a, const char *b)
{
	size_t bytes = MIN(strlen(a), strlen(b));
	const char *rest = a[bytes] ? &a[bytes] : &b[bytes];

	return strncasecmp(a, b, bytes) == 0 && (*rest == '\0' || *rest == '.');
}

bool hosts_include(const struct hosts *hosts, const char *own_name)
{
	char here[ADDRESS_HOST_MAX];
	bool is_here = strcmp(own_name, this_host(here)) == 0;

	for (uint32_t i = 0; i < hosts->count; i++) {
		if (host_is_same(host_without_user(hosts->names[i]), own_name) ||
		    (is_here && host_is_local(hosts->names[i])))
			return true;
	}
	return false;
}

/* The launch agent hands a name to a shell, and would take a leading dash for a flag. */
static int check_name(const char *name)
{
	if (strchr(name, '['))
		return failure(HOSTS_ARE_RANGE,
			       "'%s' is a range; list each host, as 'scontrol show hostnames' does",
			       name);
	if (is_number(name))
		return failure(-EINVAL, "'%s' is not a host name; write each name in full", name);
	if (strlen(name) >= HOST_NAME_BYTES_MAX)
		return failure(-EINVAL, "'%.40s...' is longer than the %d bytes of a host name",
			       name, HOST_NAME_BYTES_MAX - 1);
	const char *host = host_without_user(name);
	bool is_plain =
		!strchr("-.@", name[0]) && isalnum((unsigned char)host[0]) && !is_number(host);
	for (const char *cursor = name; *cursor; cursor++) {
		if (!isascii(*cursor))
			return failure(
				-EINVAL,
				"'%s' is not a host name; its byte %td is not ASCII, and may be "
				"a special space or dash",
				name, cursor - name + 1);
		is_plain &= isalnum(*cursor) || strchr("-._@", *cursor);
	}
	if (is_plain)
		return 0;
	return failure(-EINVAL,
		       "'%s' is not a host name; write HOST or USER@HOST, in letters, digits and "
		       "'-._', with commas, blanks or lines between",
		       name);
}

static int add_host(struct hosts *hosts, char *word)
{
	char own[ADDRESS_HOST_MAX], *colon = strchr(word, ':');

	if (colon && is_number(colon + 1))
		*colon = '\0';
	int error = check_name(word);
	if (error)
		return error;
	const char *name = word, *host = host_without_user(word);
	if (strcasecmp(host, "localhost") == 0 || strcmp(host, "127.0.0.1") == 0)
		name = this_host(own);
	if (hosts_find(hosts, name))
		return 0;
	if (hosts->count == HOSTS_MAX)
		return failure(-E2BIG, "there are more than %d hosts", HOSTS_MAX);
	snprintf(hosts->names[hosts->count++], HOST_NAME_BYTES_MAX, "%s", name);
	return 0;
}

static int check_count(const char *key, const char *value)
{
	static const char *const keys[] = {"slots", "max_slots", "max-slots", "cpu", "count", "np"};
	struct guess guess = {.typed = key};

	if (strcmp(key, "user") == 0 || strcmp(key, "username") == 0)
		return failure(-EINVAL, "in place of '%s=%s', write '%s@' before the host", key,
			       value, value);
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

/* Grid Engine follows a host with its slots, its queue and its processors, as in
 * "node1 4 all.q@node1 UNDEFINED". This cuts the line of those. */
static void drop_queue(char *line)
{
	char processors[16] = "";
	int host = 0, host_end = 0, queue = 0, queue_end = 0, end = 0;

	sscanf(line, " %n%*s%n %*[0-9]%*[ \t]%n%*s%n %15s", &host, &host_end, &queue, &queue_end,
	       processors);
	if (queue_end == 0)
		return;
	sscanf(line + queue_end, " %*s %n", &end);
	const char *at = memchr(line + queue, '@', (size_t)(queue_end - queue));
	size_t label_bytes = strcspn(line + host, "." BLANKS);
	bool is_hosts_queue = at && strcspn(at + 1, "." BLANKS) == label_bytes &&
			      strncasecmp(at + 1, line + host, label_bytes) == 0;
	bool has_processors =
		strcmp(processors, "UNDEFINED") == 0 || strcmp(processors, "<NULL>") == 0 ||
		(processors[strspn(processors, DIGITS ",:-")] == '\0' && strpbrk(processors, ",-"));

	if ((is_hosts_queue || has_processors) && (end == 0 || line[queue_end + end] == '\0'))
		line[host_end] = '\0';
}

/* Whether each host is followed by its slots, as in LSF's "node1 4 node2 4". A number anywhere else
 * may be a name cut short, as in "node1,2,3". */
static bool has_pairs(const char *line)
{
	bool is_count = false;

	for (line += strspn(line, BLANKS); *line; line += strspn(line, BLANKS)) {
		size_t bytes = strcspn(line, BLANKS);

		if ((strspn(line, DIGITS) == bytes) != is_count || strcspn(line, ",=") < bytes)
			return false;
		is_count = !is_count;
		line += bytes;
	}
	return !is_count;
}

static int parse_line(struct hosts *hosts, char *line)
{
	int error = 0;

	if (strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
		line += strlen(BYTE_ORDER_MARK);
	line[strcspn(line, "#")] = '\0';
	close_up_equals(line);
	drop_queue(line);
	bool has_counts = has_pairs(line), may_have_slots = !strchr(line, ',');
	const char *first = line + strspn(line, BLANKS);
	for (char *word; !error && (word = strsep(&line, BLANKS ","));) {
		char *value = strchr(word, '=');

		if (value) {
			*value = '\0';
			error = check_count(word, value + 1);
		} else if (is_number(word) && word != first && may_have_slots && !has_counts) {
			error = failure(-EINVAL,
					"'%s' is not a host name; did you mean 'slots=%s'?", word,
					word);
		} else if (word[0] != '\0' && !(has_counts && is_number(word))) {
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

int hosts_parse_copy(struct hosts *hosts, const char *text, const char *source_name)
{
	char *copy = strdup(text);
	int error = copy ? hosts_parse(hosts, copy, source_name) : -ENOMEM;

	free(copy);
	return error;
}

int hosts_from_flags(struct hosts *hosts, const char *list, const char *path)
{
	if (list)
		return hosts_parse_copy(hosts, list, "--hosts");
	return path ? hosts_read(hosts, path) : 0;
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
	const char *node = getenv("SLURMD_NODENAME");
	size_t short_bytes = strcspn(this_host(own), ".");

	name = host_without_user(name);
	return strcasecmp(name, own) == 0 || (node && strcmp(name, node) == 0) ||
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
