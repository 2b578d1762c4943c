/* The I/O that fibers wait for on the loop. */
#pragma once

#include "layout/base.h"

/* These may wait. They return a count or 0, or a negative errno. */

int io_poll(int fd, unsigned events);

/* Receives at least one byte from a nonblocking socket, or 0 at its end. */
int64_t io_receive(int fd, void *buffer, size_t bytes);

/* Reads all the bytes, or up to the end of the file. Does not wait for what is cached. */
int64_t io_read(int fd, void *buffer, size_t bytes, uint64_t offset);

/* Writes at least one byte. Waits only while the disk is behind. */
int64_t io_write(int fd, const void *data, size_t bytes, uint64_t offset);

int io_sync_data(int fd);
int io_sync_all(int fd);
