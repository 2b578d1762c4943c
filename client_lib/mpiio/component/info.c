/* The module has no slots for hints. MPI_File_set_info calls a subscriber for each key, and
 * MPI_File_get_info copies an info object that hangs on the file.
 *
 * After a subscriber returns, Open MPI saves the value as the program typed it, and reports that
 * in place of ours. So a value that is not in force is answered with NULL, which hides the key,
 * and the next call on the file puts everything right. */
#include "component/component.h"

#include <stdio.h>

/* Subscribing demands a default, and offers it to the subscriber at once. */
static char no_default[] = "";

/* Moves the hints given to MPI_File_open into a proper MPI_Info, for the caller to free. */
int info_take_given(ompi_file_t *handle, MPI_Info *given)
{
	int error = PMPI_Info_create(given);

	if (error)
		return error;

	opal_info_t *copy = &(*given)->super;

	opal_info_dup(handle->super.s_info, &copy);
	OBJ_RELEASE(handle->super.s_info);
	handle->super.s_info = OBJ_NEW(opal_info_t);
	return MPI_SUCCESS;
}

void info_publish(ompi_file_t *handle)
{
	char text[HINT_TEXT_MAX], saved_key[OPAL_MAX_INFO_KEY];

	handle->f_io_selected_data->info_stale = false;

	struct hints hints = engine_get_hints(handle->f_io_selected_data->file);

	for (enum hint hint = 0; hint < HINT_COUNT; hint++) {
		hints_format(&hints, hint, text);
		opal_info_set(handle->super.s_info, hints_key(hint), text);
		snprintf(saved_key, sizeof(saved_key), OPAL_INFO_SAVE_PREFIX "%s", hints_key(hint));
		opal_info_delete(handle->super.s_info, saved_key);
	}
}

static char *take_hint(opal_infosubscriber_t *subscriber, char *key, char *text)
{
	ompi_file_t *handle = (ompi_file_t *)subscriber;

	if (text == no_default)
		return NULL;

	bool in_force = engine_set_hint(handle->f_io_selected_data->file, key, text);

	info_publish(handle);
	handle->f_io_selected_data->info_stale = true;
	return in_force ? text : NULL;
}

void info_subscribe(ompi_file_t *handle)
{
	for (enum hint hint = 0; hint < HINT_COUNT; hint++)
		opal_infosubscribe_subscribe(&handle->super, (char *)hints_key(hint), no_default,
					     take_hint);
	info_publish(handle);
}
