#include "base/platform.h"

#include <fcntl.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#define HUGE_PAGE ((size_t)2 << 20)
#define WORTH_A_CALL ((size_t)64 << 10)

/* Faulting a state in 4 KiB at a time takes longer than parsing it. */
void platform_expect_to_fill(void *memory, size_t size)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    size_t before = (uintptr_t)memory % page;

    if (size >= HUGE_PAGE)
        madvise((char *)memory - before, before + size, MADV_HUGEPAGE);
}

/* One call costs far less than a fault for each page, or two where it is read before written. */
void platform_touch(void *memory, size_t size)
{
#ifdef MADV_POPULATE_WRITE
    size_t before = (uintptr_t)memory % (size_t)sysconf(_SC_PAGESIZE);

    if (size >= WORTH_A_CALL)
        madvise((char *)memory - before, before + size, MADV_POPULATE_WRITE);
#else
    (void)memory, (void)size;
#endif
}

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

int platform_pipe(int ends[2])
{
    return pipe2(ends, O_CLOEXEC);
}

int platform_spawn_in(posix_spawn_file_actions_t *actions, const char *directory)
{
    return posix_spawn_file_actions_addchdir_np(actions, directory);
}
