/* Checking and clearing mounts from outside them. Functions return 0 or a negative errno with a
 * failure(). Paths come from path_resolve(). */
#pragma once

#include "layout/base.h"

#include <sys/types.h>

/* Whether this user can mount on this host; if not, the failure says how to mend that. */
MUST_CHECK int mount_check_allowed(void);

/* Whether the process behind a Weft mount has gone. A stuck one delays the answer by 2 s. */
bool mount_is_dead(const char *path);

/* Fails every call that waits on a mount, if the system allows that. A killed mount needs it when
 * one of its threads waits in the kernel for such a call. */
void mount_abort(dev_t device);

/* Detaches a mount, even a busy or dead one. */
MUST_CHECK int mount_detach(const char *path);
