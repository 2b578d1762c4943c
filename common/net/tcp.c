/* Connecting and tuning sockets. */
#include "common/net/tcp.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define KEEPALIVE_IDLE_SECONDS 120
#define CONGESTION_NAME_BYTES 16
#define SHORT_QUEUE_BYTES (64 * KIB)

static void set_option(int socket_fd, int level, int name, int value)
{
	/* Tuning only: a connection works without it. */
	(void)setsockopt(socket_fd, level, name, &value, sizeof(value));
}

bool tcp_is_within_host(int socket_fd)
{
	union endpoint near = {0}, far = {0};

	if (getsockname(socket_fd, &near.any, &(socklen_t){sizeof(near)}) != 0 ||
	    getpeername(socket_fd, &far.any, &(socklen_t){sizeof(far)}) != 0)
		return false;
	if (near.any.sa_family == AF_INET)
		return near.v4.sin_addr.s_addr == far.v4.sin_addr.s_addr;
	return memcmp(&near.v6.sin6_addr, &far.v6.sin6_addr, sizeof(far.v6.sin6_addr)) == 0;
}

void tcp_peer_ip(int socket_fd, char ip[ADDRESS_IP_MAX])
{
	union endpoint far = {0};

	if (getpeername(socket_fd, &far.any, &(socklen_t){sizeof(far)}) != 0)
		return;
	if (far.any.sa_family == AF_INET)
		inet_ntop(AF_INET, &far.v4.sin_addr, ip, ADDRESS_IP_MAX);
	else
		inet_ntop(AF_INET6, &far.v6.sin6_addr, ip, ADDRESS_IP_MAX);
}

/* BBR is made for long paths. Within a host its pacing only costs time. In a cluster it sizes its
 * window by the shortest round trip, and leaves a link idle once acknowledgements queue behind data
 * that goes the other way, as writes with copies do. Replies to other hosts do better with it, so
 * they keep it. Reno is the one other that anyone may choose. */
static void replace_bbr(int socket_fd)
{
	char name[CONGESTION_NAME_BYTES] = "";

	if (getsockopt(socket_fd, IPPROTO_TCP, TCP_CONGESTION, name,
		       &(socklen_t){sizeof(name) - 1}) == 0 &&
	    strcmp(name, "bbr") == 0)
		(void)setsockopt(socket_fd, IPPROTO_TCP, TCP_CONGESTION, "reno", strlen("reno"));
}

void tcp_tune(int socket_fd, bool is_caller)
{
	set_option(socket_fd, IPPROTO_TCP, TCP_NODELAY, 1);
	set_option(socket_fd, SOL_SOCKET, SO_KEEPALIVE, 1);
	set_option(socket_fd, IPPROTO_TCP, TCP_KEEPIDLE, KEEPALIVE_IDLE_SECONDS);
	if (is_caller || tcp_is_within_host(socket_fd))
		replace_bbr(socket_fd);
}

/* Over a network the queue stays long, to keep the link busy while the sender does other work. */
void tcp_choose_queue(int socket_fd, enum send_queue *current, enum send_queue wanted)
{
	if (*current != wanted && tcp_is_within_host(socket_fd))
		set_option(socket_fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT,
			   wanted == QUEUE_SHORT ? SHORT_QUEUE_BYTES : 0);
	*current = wanted;
}

int tcp_connect(const struct address *address)
{
	union endpoint endpoint = {0};

	if (inet_pton(AF_INET, address->ip, &endpoint.v4.sin_addr) == 1) {
		endpoint.v4.sin_family = AF_INET;
		endpoint.v4.sin_port = htons((uint16_t)address->port);
	} else if (inet_pton(AF_INET6, address->ip, &endpoint.v6.sin6_addr) == 1) {
		endpoint.v6.sin6_family = AF_INET6;
		endpoint.v6.sin6_port = htons((uint16_t)address->port);
	} else {
		return -EDESTADDRREQ;
	}

	int socket_fd =
		socket(endpoint.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (socket_fd < 0)
		return -errno;
	if (connect(socket_fd, &endpoint.any, sizeof(endpoint)) != 0 && errno != EINPROGRESS) {
		int error = -errno;

		close(socket_fd);
		return error;
	}
	tcp_tune(socket_fd, true);
	/* An orderly end would queue behind a request that has been given up, which would still be
	 * served. A reset overtakes it. */
	(void)setsockopt(socket_fd, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0},
			 sizeof(struct linger));
	return socket_fd;
}
