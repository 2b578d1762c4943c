/* File names as programs give them: a path, which may lie on a mount, or "weft:/path". */
#pragma once

#include "engine/base.h"

#include <limits.h>

/* The path inside the file system if the name has the prefix, or else NULL. */
const char *name_inside(const char *name);

/* Whether the name is prefixed, or is a file on a Weft mount, or would be once created. */
bool name_is_on_weft(const char *name);

/* A form of the name that does not depend on the working directory. */
int name_make_absolute(const char *name, char absolute[PATH_MAX]);
