/* What commands ask of a store's stager. Functions return 0 or a negative errno with a failure().
 */
#pragma once

#include "tools/stage_out/rules.h"
#include "tools/support/copier.h"

/* Returns as soon as the stager has heard. */
MUST_CHECK int stage_out_ask(struct weft *client, enum copier_task task,
			     struct stage_out_report *report);

/* Waits until all is out, and says on standard error what for, if that takes long. Fails at the
 * first round that has a failure. The task is COPIER_ROUND, or COPIER_FINISH. */
MUST_CHECK int stage_out_wait(struct weft *client, enum copier_task task);

/* For a store that goes down: finishes its stage-out, if it has one. If the stager's daemon is not
 * up, fails unless that was done before. */
MUST_CHECK int stage_out_finish(struct weft *client, bool is_up);

/* For a store that has come up: resumes its stage-out, if it has one. */
MUST_CHECK int stage_out_resume(const char *store_path);
