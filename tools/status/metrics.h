/* A survey for other programs to read. The keys and metric names are stable; weft-status(1) lists
 * them. */
#pragma once

#include "tools/support/survey.h"

void metrics_print_json(const struct survey *survey);
void metrics_print_prometheus(const struct survey *survey);
