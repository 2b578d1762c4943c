/* Gives a running store with one copy the maps that let its targets be copied and moved. */
#pragma once

#include "tools/support/survey.h"

/* Does whatever is left of that. Clients wait while each daemon is restarted. The survey must be
 * fresh and have every target up, as it has afterwards. The caller must have its turn. Returns 0 or
 * a negative errno with a failure(). */
MUST_CHECK int conversion_run(struct survey *survey);
