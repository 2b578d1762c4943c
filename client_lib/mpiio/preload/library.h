/* Finding the process's MPI library, and the front that fits it. Safe on any thread. */
#pragma once

#include "preload/front.h"

/* Loads the front, unless that has been tried. Returns whether there is one. If not, and the name
 * is on a Weft mount, says so once. */
bool library_load_front(const char *file_name);

/* Whether a front has been loaded, and has this file. */
bool library_front_has_file(const void *handle);

/* The loaded front's function for a call such as "File_read". */
void *library_front_function(const char *call);

/* Whether two functions come from one shared object. */
bool library_is_same(const void *one, const void *other);
