/* Making way for an empty target where a lost or damaged one was. */
#pragma once

#include "layout/base.h"

/* Call before formatting. If fsck.weft has asked to replace the target, and the folder holds none
 * that can be served, begins a generation and sets aside whatever is there. Gives the generation to
 * format with. Returns 0, or a negative errno with a failure(). */
MUST_CHECK int replacement_prepare(uint32_t *generation);
