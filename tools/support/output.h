/* Tables and JSON on standard output. These exit if memory runs out. */
#pragma once

#include "layout/base.h"

#include <jansson.h>
#include <libsmartcols.h>

/* Headings end with NULL. One that starts with '>' is aligned to the right. */
struct libscols_table *table_new(const char *const *headings);

/* Fills the next cell, and starts a row when one is full. Control characters are escaped. */
PRINTF_LIKE(2) void table_cell(struct libscols_table *table, const char *format, ...);
void table_size_cell(struct libscols_table *table, uint64_t bytes);

/* Fills the rest of the row with text. */
void table_end_row(struct libscols_table *table, const char *text);

void table_print_and_free(struct libscols_table *table);

/* What bars and maps are drawn with, in this locale. */
const char *glyph(bool is_full);

/* Draws a fraction from 0 to 1 as width glyphs. text has room for 4 * width + 1 bytes. */
const char *bar_draw(double fraction, unsigned width, char *text);

/* The ending of a noun for this many: "" or "s". */
const char *plural(uint64_t count);

/* Prints with control characters escaped, and then a newline. */
PRINTF_LIKE(1) void print_line(const char *format, ...);

/* A JSON string. If text is not UTF-8, its bytes outside ASCII become U+FFFD. */
json_t *json_text(const char *text);

void json_print_and_free(json_t *value);
