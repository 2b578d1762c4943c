/* Extended attributes and ACLs. */
#pragma once

#include "tools/cp/copy.h"

/* Gives a path on the destination's volume those of the source. As with cp -a, one that either side
 * refuses is passed over. If that is the access ACL, the mode that the copy is to have loses what
 * only the ACL's mask allowed. Returns 0 or a negative errno. */
MUST_CHECK int xattrs_copy(const struct item *item, const char *path, uint32_t *mode);

/* Likewise for a copy that has the source's mode and owners already. */
MUST_CHECK int xattrs_update(const struct item *item, const struct file_info *existing);
