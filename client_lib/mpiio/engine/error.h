/* Errors as MPI's classes, with their causes in words. One record a thread. */
#pragma once

#include "engine/base.h"

/* An error on its way to another thread or rank. */
struct saved_error {
	int error;
	char text[MPI_MAX_ERROR_STRING];
};

__attribute__((format(printf, 1, 2))) void error_describe(const char *format, ...);

/* Records a cause and yields error. */
#define error_set(error, ...) (error_describe(__VA_ARGS__), (error))
#define error_no_memory() error_set(MPI_ERR_NO_MEM, "out of memory")

/* The class for what a system call left in errno, or for what libweft has just returned. */
int error_from_errno(void);
int error_from_weft(int64_t result);

const char *error_text(void);
void error_save(int error, struct saved_error *saved_error);
int error_restore(const struct saved_error *saved_error);

/* The code to give a program: the class itself, except that MPI_ERR_IO, which says nothing, becomes
 * a code of that class whose string is the cause. Only for threads that may call MPI. */
int error_code(int error);
