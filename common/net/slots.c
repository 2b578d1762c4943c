/* A sealed memfd. Each turn begins at the first slot, so small messages keep to one page. */
#include "common/net/slots.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#define SHORT_QUEUE_SLOTS 2
#define PAGE_BYTES_MAX (64 * KIB)
#define CACHE_LINE_BYTES 128

enum sleep {
	AWAKE,
	AWAITS_BYTES,
	AWAITS_ROOM,
};

struct side {
	_Alignas(CACHE_LINE_BYTES) _Atomic uint32_t published;
	_Atomic uint32_t released;
	_Atomic uint32_t has_left;
	_Atomic uint32_t spared; /* slots at the ring's end that its turn leaves out */
	_Alignas(CACHE_LINE_BYTES) _Atomic uint32_t sleep;
};

struct slots_memory {
	struct side sides[2]; /* the client's, and the daemon's */
	struct head {
		_Atomic uint32_t head_bytes, data_bytes;
		uint8_t bytes[SLOT_HEAD_BYTES];
	} heads[SLOTS];
	_Alignas(PAGE_BYTES_MAX) uint8_t data[SLOTS][SLOT_DATA_BYTES];
};

static struct side *own_side(const struct slots *slots)
{
	return &slots->memory->sides[slots->is_daemon];
}

static struct side *other_side(const struct slots *slots)
{
	return &slots->memory->sides[!slots->is_daemon];
}

static int map(struct slots *slots, int socket_fd, int memory_fd, bool is_daemon)
{
	void *memory = mmap(NULL, sizeof(struct slots_memory), PROT_READ | PROT_WRITE, MAP_SHARED,
			    memory_fd, 0);

	if (memory == MAP_FAILED)
		return -errno;
	(void)madvise(memory, sizeof(struct slots_memory), MADV_DONTFORK);
	*slots = (struct slots){memory, socket_fd, is_daemon};
	return 0;
}

/* A file that could shrink would end its users with SIGBUS. */
int slots_create(struct slots *slots, int socket_fd)
{
	int fd = memfd_create("weft-slots", MFD_CLOEXEC | MFD_ALLOW_SEALING);

	if (fd < 0)
		return -errno;

	bool is_sealed = ftruncate(fd, sizeof(struct slots_memory)) == 0 &&
			 fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0;
	int error = is_sealed ? map(slots, socket_fd, fd, true) : -errno;

	if (error)
		close(fd);
	return error ? error : fd;
}

int slots_attach(struct slots *slots, int socket_fd, int memory_fd)
{
	int seals = fcntl(memory_fd, F_GET_SEALS);
	struct stat status;

	if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(memory_fd, &status) != 0 ||
	    status.st_size != sizeof(struct slots_memory))
		return -EBADMSG;
	return map(slots, socket_fd, memory_fd, false);
}

void slots_fini(struct slots *slots)
{
	if (!slots->memory)
		return;
	/* A daemon's last reply still counts. */
	own_side(slots)->has_left = !slots->is_daemon;
	munmap(slots->memory, sizeof(struct slots_memory));
	*slots = (struct slots){0};
}

/* If the byte cannot be sent, the socket has others, or its end wakes the sleeper. */
static void wake(const struct slots *slots, uint32_t sleep)
{
	_Atomic uint32_t *other = &other_side(slots)->sleep;

	if (*other == sleep && atomic_compare_exchange_strong(other, &sleep, AWAKE))
		(void)send(slots->socket_fd, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

static void release(struct slots *slots)
{
	if (!slots->holds_one)
		return;
	slots->holds_one = false;
	slots->unread[0] = slots->unread[1] = (struct iovec){0};
	own_side(slots)->released = ++slots->released;
	wake(slots, AWAITS_ROOM);
}

/* A side sends only once it has received all, so the ring is empty. */
static void take_turn(struct slots *slots, bool is_sending)
{
	if (slots->is_sending == is_sending)
		return;
	release(slots);
	slots->is_sending = is_sending;
	slots->next = 0;
	if (is_sending)
		own_side(slots)->spared = slots->spared;
	else
		slots->spared = 0;
}

void slots_shorten_queue(struct slots *slots)
{
	assert(!slots->is_sending);
	slots->spared = SLOTS - SHORT_QUEUE_SLOTS;
}

bool slots_are_ready(const struct slots *slots)
{
	if (slots->is_sending)
		return slots->published - other_side(slots)->released < SLOTS - slots->spared;
	return slots->unread[0].iov_len + slots->unread[1].iov_len > 0 ||
	       other_side(slots)->published != slots->released + slots->holds_one;
}

bool slots_reserve(struct slots *slots, struct slot_space *space)
{
	take_turn(slots, true);
	*space = (struct slot_space){slots->memory->heads[slots->next].bytes,
				     slots->memory->data[slots->next]};
	return slots_are_ready(slots);
}

void slots_publish(struct slots *slots, size_t head_bytes, size_t data_bytes)
{
	struct head *head = &slots->memory->heads[slots->next];

	slots->next = (slots->next + 1) % (SLOTS - slots->spared);
	atomic_store_explicit(&head->head_bytes, (uint32_t)head_bytes, memory_order_relaxed);
	atomic_store_explicit(&head->data_bytes, (uint32_t)data_bytes, memory_order_relaxed);
	own_side(slots)->published = ++slots->published;
	wake(slots, AWAITS_BYTES);
}

static int take_next(struct slots *slots)
{
	release(slots);
	if (other_side(slots)->has_left)
		return -ECONNRESET;
	if (!slots_are_ready(slots))
		return -EAGAIN;

	uint32_t index = slots->next, spared = other_side(slots)->spared;

	if (other_side(slots)->published - slots->released > SLOTS || spared >= SLOTS)
		return -EBADMSG;
	slots->next = (index + 1) % (SLOTS - spared);

	struct head *head = &slots->memory->heads[index];
	size_t head_bytes = head->head_bytes, data_bytes = head->data_bytes;

	if (head_bytes > SLOT_HEAD_BYTES || data_bytes > SLOT_DATA_BYTES ||
	    head_bytes + data_bytes == 0)
		return -EBADMSG;
	slots->holds_one = true;
	slots->unread[0] = (struct iovec){head->bytes, head_bytes};
	slots->unread[1] = (struct iovec){slots->memory->data[index], data_bytes};
	return 0;
}

static struct iovec *next_unread(struct slots *slots)
{
	return &slots->unread[slots->unread[0].iov_len == 0];
}

int slots_peek(struct slots *slots, struct iovec *bytes)
{
	take_turn(slots, false);

	int error = next_unread(slots)->iov_len > 0 ? 0 : take_next(slots);

	*bytes = *next_unread(slots);
	return error;
}

void slots_consume(struct slots *slots, size_t bytes)
{
	struct iovec *unread = next_unread(slots);

	*unread = (struct iovec){(uint8_t *)unread->iov_base + bytes, unread->iov_len - bytes};
}

bool slots_prepare_to_sleep(struct slots *slots)
{
	own_side(slots)->sleep = slots->is_sending ? AWAITS_ROOM : AWAITS_BYTES;
	if (!slots_are_ready(slots))
		return true;
	own_side(slots)->sleep = AWAKE;
	return false;
}

void slots_unmap_data(const struct slots *slots)
{
	(void)madvise(slots->memory->data, sizeof(slots->memory->data), MADV_DONTNEED);
}
