/* The bits of fsck.weft's exit status, as in fsck(8). */
#pragma once

enum fsck_status {
	FSCK_REPAIRED = 1,
	FSCK_UNREPAIRED = 4,
	FSCK_FAILED = 8,
	FSCK_MISUSED = 16,
	FSCK_CANCELLED = 32,
};
