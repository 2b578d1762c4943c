/* Locks for atomic mode and for sieved writes. */
#include "engine/data/lock.h"

#include "engine/error.h"

int lock_range(struct file *file, enum direction direction, struct weft_region range)
{
	enum weft_lock_mode mode = direction == WRITE ? WEFT_LOCK_EXCLUSIVE : WEFT_LOCK_SHARED;
	int result;

	pthread_mutex_lock(&file->lock_turn);
	do
		result = weft_lock(file->handle, mode, WEFT_LOCK_WAIT, range.offset, range.bytes);
	while (result == -EINTR);
	if (result)
		pthread_mutex_unlock(&file->lock_turn);
	return error_from_weft(result);
}

int unlock_range(struct file *file, struct weft_region range, int error)
{
	int result = weft_lock(file->handle, WEFT_UNLOCK, 0, range.offset, range.bytes);

	pthread_mutex_unlock(&file->lock_turn);
	return error ? error : error_from_weft(result);
}
