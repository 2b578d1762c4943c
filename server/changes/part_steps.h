/* This target's share of a STEP_PARTS, as steps.h has it for the other kinds. */
#pragma once

#include "server/net/call.h"

MUST_CHECK int part_step_check(struct call *call, const struct parts_step *step);
MUST_CHECK int part_step_admit(struct call *call, const struct parts_step *step);
void part_step_apply(const struct parts_step *step, struct timestamp time);
