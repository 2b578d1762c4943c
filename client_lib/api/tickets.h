/* How a ticket is asked of a mount. */
#pragma once

#include <sys/ioctl.h>
#include <weft.h>

#define IOCTL_TICKET _IOR('W', 0xf7, struct weft_ticket)
