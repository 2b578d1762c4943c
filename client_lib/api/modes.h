/* The modes of new files. */
#pragma once

#include "layout/wire/messages.h"

/* If the request's mode has WEFT_APPLY_UMASK, replaces that with its effect. */
void mode_resolve_umask(struct make_request *make);
