/* Tables of flags on top of getopt_long(). */
#include "common/process/command_line.h"

#include "common/base/failure.h"
#include "common/base/text.h"

#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MESSAGE_BYTES_MAX 8192
#define FIRST_LONG_CODE 256

static const char *command_name;
static int usage_status;

static void say(const char *format, va_list arguments)
{
	char message[MESSAGE_BYTES_MAX], escaped[MESSAGE_BYTES_MAX];

	vsnprintf(message, sizeof(message), format, arguments);
	fflush(stdout);
	fprintf(stderr, "%s: %s\n", command_name ? command_name : program_invocation_short_name,
		text_escape(message, escaped, sizeof(escaped)));
}

void command_say(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	say(format, arguments);
	va_end(arguments);
}

void command_misused(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	say(format, arguments);
	va_end(arguments);
	fprintf(stderr, "Try '%s --help'.\n", command_name);
	exit(usage_status ? usage_status : EXIT_USAGE);
}

int command_finish(int error)
{
	if ((fflush(stdout) != 0 || ferror(stdout)) && !error)
		error = failure(-EIO, "cannot write the output: %s", strerror(errno));
	if (error)
		command_say("%s", failure_text(error));
	return error ? EXIT_FAILURE : EXIT_SUCCESS;
}

/* A command's flags, followed by the two that all have. */
struct table {
	struct flag flags[FLAGS_MAX];
	size_t count;
	const char *help, *version;
};

static void table_init(struct table *table, const struct flag *flags)
{
	*table = (struct table){0};
	for (; flags && flags->name; flags++) {
		assert(table->count < FLAGS_MAX - 2);
		table->flags[table->count++] = *flags;
	}
	table->flags[table->count++] =
		(struct flag){"help", 'h', NULL, "show this help", &table->help};
	table->flags[table->count++] =
		(struct flag){"version", 0, NULL, "show the version", &table->version};
}

static void print_help(const struct command_line *line, const struct table *table)
{
	printf("Usage: %s [OPTION]...%s%s\n%s\n\nOptions:\n", line->name,
	       line->operands[0] ? " " : "", line->operands, line->about);
	for (const struct flag *flag = table->flags; flag < table->flags + table->count; flag++) {
		char letter[] = {'-', flag->letter, ',', '\0'}, spelling[64];

		if (!flag->help)
			continue;
		snprintf(spelling, sizeof(spelling), "%s %s", flag->name,
			 flag->argument ? flag->argument : "");
		printf("  %3s --%-19s %s\n", flag->letter ? letter : "", spelling, flag->help);
	}
}

static _Noreturn void reject_flag(const struct table *table, const char *word)
{
	char typed[128];
	struct guess guess = {.typed = typed + strspn(word, "-") % sizeof(typed)};

	snprintf(typed, sizeof(typed), "%.*s", (int)strcspn(word, "="), word);
	for (size_t i = 0; i < table->count; i++) {
		if (table->flags[i].help)
			guess_offer(&guess, table->flags[i].name);
	}
	if (strlen(guess.typed) < 2)
		command_misused("unknown option '%s'", typed);
	command_misused("unknown option '%s'; did you mean '--%s'?", typed, guess.nearest);
}

static const struct flag *flag_for_code(const struct table *table, int code)
{
	for (size_t i = 0; code != 0 && i < table->count; i++) {
		if (code == table->flags[i].letter || code == FIRST_LONG_CODE + (int)i)
			return &table->flags[i];
	}
	return NULL;
}

/* The result lasts as long as the program, as its arguments do. */
static const char *join(const char *list, const char *more)
{
	char *joined;

	if (asprintf(&joined, "%s,%s", list, more) < 0)
		exit(command_finish(-ENOMEM));
	return joined;
}

/* word is the element of argv in which getopt_long() found code. */
static void take_flag(const struct table *table, int code, const char *word)
{
	bool faulty = code == '?' || code == ':';
	const struct flag *flag = flag_for_code(table, faulty ? optopt : code);
	bool is_long = strncmp(word, "--", 2) == 0;

	/* An abbreviation would change its meaning when a flag is added. */
	if (!flag || (is_long && strcspn(word + 2, "=") != strlen(flag->name)))
		reject_flag(table, word);
	if (code == ':')
		command_misused("'%s' needs a value: %s", word, flag->argument);
	if (code == '?')
		command_misused("'--%s' takes no value", flag->name);
	if (flag->joins && *flag->value)
		*flag->value = join(*flag->value, optarg);
	else
		*flag->value = flag->argument ? optarg : "";
}

/* Moves the operands to argv[1] onwards, and returns how many there are. */
static int take_flags(const struct command_line *line, const struct table *table, int argc,
		      char **argv)
{
	struct option options[FLAGS_MAX + 1] = {0};
	char letters[2 * FLAGS_MAX + 3] = {line->flags_end_at_operand ? '+' : '-', ':'};
	int operand_count = 0;

	for (size_t i = 0, used = 2; i < table->count; i++) {
		const struct flag *flag = &table->flags[i];

		options[i] = (struct option){flag->name, flag->argument != NULL, NULL,
					     FIRST_LONG_CODE + (int)i};
		if (flag->letter)
			letters[used++] = flag->letter;
		if (flag->letter && flag->argument)
			letters[used++] = ':';
	}
	for (optind = 0;;) {
		const char *word = argv[MAX(optind, 1)];
		int code = getopt_long(argc, argv, letters, options, NULL);

		if (code == -1)
			break;
		if (code == 1)
			argv[++operand_count] = optarg;
		else
			take_flag(table, code, word);
	}
	while (optind < argc)
		argv[++operand_count] = argv[optind++];
	argv[operand_count + 1] = NULL;
	return operand_count;
}

char **command_line_parse(const struct command_line *line, int argc, char **argv)
{
	struct table table;

	command_name = line->name;
	usage_status = line->usage_status;
	table_init(&table, line->flags);
	int operand_count = take_flags(line, &table, argc, argv);
	if (table.help)
		print_help(line, &table);
	else if (table.version)
		printf("%.*s " WEFT_VERSION "\n", (int)strcspn(line->name, " "), line->name);
	if (table.help || table.version)
		exit(command_finish(0));
	if (operand_count < line->operands_least)
		command_misused("expected %s", line->operands);
	if (operand_count > line->operands_most)
		command_misused("unexpected operand '%s'", argv[1 + line->operands_most]);
	return argv + 1;
}
