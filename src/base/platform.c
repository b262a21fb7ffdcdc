/* macOS declares memset_s() only when asked. */
#define __STDC_WANT_LIB_EXT1__ 1 /* NOLINT(bugprone-reserved-identifier,cert-dcl*) */

#include "base/platform.h"

#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#ifdef __APPLE__

/* The kernel has had these since 10.13, but only recent SDKs name them. */
#ifndef F_OFD_SETLK
#define F_OFD_SETLK 90
#define F_OFD_GETLK 92
#endif

void platform_expect_to_fill(void *memory, size_t size)
{
    (void)memory, (void)size;
}

void platform_touch(void *memory, size_t size)
{
    (void)memory, (void)size;
}

void platform_wipe(void *memory, size_t size)
{
    memset_s(memory, size, 0, size);
}

/* fsync() stops at the drive's cache here. It is all that some network file systems offer. */
int platform_sync(int fd)
{
    if (fcntl(fd, F_FULLFSYNC) == 0)
        return 0;
    return errno == ENOTSUP || errno == ENOTTY || errno == EINVAL ? fsync(fd) : -1;
}

struct timespec platform_modified(const struct stat *status)
{
    return status->st_mtimespec;
}

int platform_pipe(int ends[2])
{
    if (pipe(ends) < 0)
        return -1;
    fcntl(ends[0], F_SETFD, FD_CLOEXEC);
    fcntl(ends[1], F_SETFD, FD_CLOEXEC);
    return 0;
}

int platform_socket(int family)
{
    int fd = socket(family, SOCK_STREAM, 0);

    if (fd >= 0) {
        fcntl(fd, F_SETFD, FD_CLOEXEC);
        fcntl(fd, F_SETFL, O_NONBLOCK);
    }
    return fd;
}

int platform_spawn_keeping(posix_spawn_file_actions_t *actions, int fd)
{
    return posix_spawn_file_actions_addinherit_np(actions, fd);
}

#else

#define HUGE_PAGE ((size_t)2 << 20)
#define WORTH_A_CALL ((size_t)64 << 10)

/* From Linux 5.14; an older one refuses it harmlessly. musl and older glibcs do not name it. */
#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

static void advise(void *memory, size_t size, int advice)
{
    size_t before = (uintptr_t)memory % (size_t)sysconf(_SC_PAGESIZE);

    madvise((char *)memory - before, before + size, advice);
}

/* Faulting a state in 4 KiB at a time takes longer than parsing it. */
void platform_expect_to_fill(void *memory, size_t size)
{
    if (size >= HUGE_PAGE)
        advise(memory, size, MADV_HUGEPAGE);
}

/* One call costs far less than a fault for each page, or two where it is read before written. */
void platform_touch(void *memory, size_t size)
{
    if (size >= WORTH_A_CALL)
        advise(memory, size, MADV_POPULATE_WRITE);
}

void platform_wipe(void *memory, size_t size)
{
    explicit_bzero(memory, size);
}

int platform_sync(int fd)
{
    return fsync(fd);
}

struct timespec platform_modified(const struct stat *status)
{
    return status->st_mtim;
}

int platform_pipe(int ends[2])
{
    return pipe2(ends, O_CLOEXEC);
}

int platform_socket(int family)
{
    return socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

int platform_spawn_keeping(posix_spawn_file_actions_t *actions, int fd)
{
    return posix_spawn_file_actions_adddup2(actions, fd, fd);
}

#endif

int platform_lock_file(int fd)
{
    struct flock whole = {.l_type = F_WRLCK, .l_whence = SEEK_SET};

    return fcntl(fd, F_OFD_SETLK, &whole);
}

bool platform_file_is_locked(int fd)
{
    struct flock whole = {.l_type = F_WRLCK, .l_whence = SEEK_SET};

    return fcntl(fd, F_OFD_GETLK, &whole) == 0 && whole.l_type != F_UNLCK;
}

int platform_spawn_in(posix_spawn_file_actions_t *actions, const char *directory)
{
    return posix_spawn_file_actions_addchdir_np(actions, directory);
}

/* A distribution's own libcurl knows the place. The static program's may be run on any. */
const char *platform_ca_bundle(void)
{
#ifdef STATEFIX_STATIC
    static const char *const places[] = {
        "/etc/ssl/certs/ca-certificates.crt",                /* Debian, Ubuntu, Alpine, Arch */
        "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", /* Fedora, RHEL, Amazon Linux */
        "/etc/pki/tls/certs/ca-bundle.crt",                  /* their older releases */
        "/etc/ssl/ca-bundle.pem",                            /* SUSE */
        "/etc/ssl/cert.pem",
    };

    for (size_t i = 0; i < sizeof places / sizeof *places; i++)
        if (access(places[i], R_OK) == 0)
            return places[i];
#endif
    return NULL;
}
