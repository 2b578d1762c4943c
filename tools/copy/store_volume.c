/* A store as a side of a copy. */
#include "tools/copy/volume.h"

static int store_stat(struct weft *client, const char *path, unsigned flags, struct facts *facts)
{
	facts->disk = 0;
	return weft_stat(client, path, flags, &facts->stat);
}

static int store_list(struct weft *client, const char *path, visit_entry *visit, void *context)
{
	struct weft_entry entry;
	struct weft_dir *dir;
	int result = weft_opendir(client, path, &dir);

	if (result)
		return result;
	while (result == 0 && (result = weft_readdir(dir, &entry)) > 0)
		result = visit(context, entry.name, &(struct facts){.stat = entry.stat});
	weft_closedir(dir);
	return result;
}

static int store_open_file(struct weft *client, const char *path, int flags, union handle *handle)
{
	return weft_open(client, path, flags, 0600, NULL, &handle->file);
}

static int store_close(union handle handle)
{
	return weft_close(handle.file);
}

static int store_fsync(union handle handle)
{
	return weft_fsync(handle.file);
}

static int store_truncate(union handle handle, uint64_t size)
{
	return weft_ftruncate(handle.file, size);
}

static int64_t store_read(union handle handle, void *buffer, uint64_t bytes, uint64_t offset)
{
	return weft_read(handle.file, buffer, bytes, offset);
}

static int64_t store_write(union handle handle, const void *buffer, uint64_t bytes, uint64_t offset)
{
	return weft_write(handle.file, buffer, bytes, offset);
}

static int64_t store_next_data(union handle handle, uint64_t offset)
{
	return weft_next_data(handle.file, offset);
}

static int64_t store_next_hole(union handle handle, uint64_t offset)
{
	return weft_next_hole(handle.file, offset);
}

const struct volume_calls store_calls = {
	.stat = store_stat,
	.list = store_list,
	.readlink = weft_readlink,
	.set_stat = weft_set_stat,
	.mkdir = weft_mkdir,
	.mknod = weft_mknod,
	.symlink = weft_symlink,
	.link = weft_link,
	.rename = weft_rename,
	.unlink = weft_unlink,
	.open = store_open_file,
	.close = store_close,
	.fsync = store_fsync,
	.truncate = store_truncate,
	.read = store_read,
	.write = store_write,
	.next_data = store_next_data,
	.next_hole = store_next_hole,
};
