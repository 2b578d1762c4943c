/* Tables and JSON on standard output. */
#include "tools/support/output.h"

#include "common/base/size.h"
#include "common/base/text.h"
#include "common/process/command_line.h"

#include <langinfo.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#define LINE_BYTES_MAX (3 * PATH_MAX)

static void *allocated(void *object)
{
	if (!object)
		exit(command_finish(-ENOMEM));
	return object;
}

struct libscols_table *table_new(const char *const *headings)
{
	struct libscols_table *table = allocated(scols_new_table());

	scols_table_set_column_separator(table, "  ");
	scols_table_set_termforce(table, SCOLS_TERMFORCE_NEVER);
	for (; *headings; headings++) {
		bool is_right = **headings == '>';

		allocated(scols_table_new_column(table, *headings + is_right, 0,
						 is_right ? SCOLS_FL_RIGHT : 0));
	}
	return table;
}

/* Returns NULL if the last row is full. */
static struct libscols_cell *empty_cell(struct libscols_table *table)
{
	size_t rows = scols_table_get_nlines(table);

	for (size_t i = 0; rows > 0 && i < scols_table_get_ncols(table); i++) {
		struct libscols_cell *cell =
			scols_line_get_cell(scols_table_get_line(table, rows - 1), i);

		if (!scols_cell_get_data(cell))
			return cell;
	}
	return NULL;
}

void table_cell(struct libscols_table *table, const char *format, ...)
{
	char text[LINE_BYTES_MAX];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	if (!empty_cell(table))
		allocated(scols_table_new_line(table, NULL));
	if (scols_cell_set_data(empty_cell(table), text) != 0)
		allocated(NULL);
}

void table_size_cell(struct libscols_table *table, uint64_t bytes)
{
	char text[SIZE_TEXT_MAX];

	table_cell(table, "%s", size_format(bytes, text));
}

void table_end_row(struct libscols_table *table, const char *text)
{
	while (empty_cell(table))
		table_cell(table, "%s", text);
}

void table_print_and_free(struct libscols_table *table)
{
	scols_print_table(table);
	scols_unref_table(table);
}

const char *glyph(bool is_full)
{
	if (strcmp(nl_langinfo(CODESET), "UTF-8") == 0)
		return is_full ? "█" : "·";
	return is_full ? "#" : ".";
}

const char *bar_draw(double fraction, unsigned width, char *text)
{
	char *end = text;

	*end = '\0';
	for (unsigned i = 0; i < width; i++)
		end = stpcpy(end, glyph(fraction * width > i + 0.5));
	return text;
}

const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

void print_line(const char *format, ...)
{
	char text[LINE_BYTES_MAX], escaped[LINE_BYTES_MAX];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	puts(text_escape(text, escaped, sizeof(escaped)));
}

json_t *json_text(const char *text)
{
	json_t *value = json_string(text);

	if (value)
		return value;
	char *mended = allocated(calloc(strlen(text) + 1, sizeof("\ufffd"))), *end = mended;
	for (; *text; text++)
		end = *text & 0x80 ? stpcpy(end, "\ufffd") : mempcpy(end, text, 1);
	value = json_string(mended);
	free(mended);
	return allocated(value);
}

void json_print_and_free(json_t *value)
{
	json_dumpf(allocated(value), stdout, JSON_INDENT(2));
	putchar('\n');
	json_decref(value);
}
