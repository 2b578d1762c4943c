/* The lines on standard output with which `weftd --report` tells `weft up` how the start ended. */
#pragma once

#define LAUNCH_READY "weftd-ready " /* followed by the count of new daemons, and any warning */
#define LAUNCH_NOTE \
	"weftd-note: " /* any number come first, each followed by what to tell the user */
#define LAUNCH_FAILED "weftd-failed: " /* followed by the cause */
