/*
 * Preloaded into statefix, to fail or end it at the FAULT_AT-th allocation or I/O call.
 *
 * FAULT is one of: alloc, routine (an allocation of libcrypto or of the JSON parser), io (that one
 * call fails), full (from that call on, nothing can grow), kill, interrupt. With FAULT_AT 0 nothing
 * happens, and the count is written to FAULT_COUNT.
 *
 * With FAULT=record the process stops itself before every call, so that its parent can look at the
 * files, and a sync only adds the inode's number to the file FAULT_SYNCS.
 */
#undef _FORTIFY_SOURCE
#undef _FILE_OFFSET_BITS

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,bugprone-macro-parentheses)
 */
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *memory, size_t size);

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

static const char *fault = "";
static long fault_at, calls;
static bool paused, parsing;

static uintptr_t crypto_start, crypto_end;

static int find_crypto(struct dl_phdr_info *library, size_t size, void *unused)
{
    (void)size, (void)unused;
    for (int i = 0; strstr(library->dlpi_name, "/libcrypto") && i < library->dlpi_phnum; i++)
        if (library->dlpi_phdr[i].p_flags & PF_X) {
            crypto_start = library->dlpi_addr + library->dlpi_phdr[i].p_vaddr;
            crypto_end = crypto_start + library->dlpi_phdr[i].p_memsz;
        }
    return 0;
}

__attribute__((constructor)) static void begin(void)
{
    const char *kind = getenv("FAULT"), *at = getenv("FAULT_AT");

    signal(SIGINT, SIG_DFL); /* a shell starts its background jobs with it ignored */
    dl_iterate_phdr(find_crypto, NULL);
    fault = kind ? kind : "";
    fault_at = at ? strtol(at, NULL, 10) : 0;
}

__attribute__((destructor)) static void report(void)
{
    const char *path = getenv("FAULT_COUNT");

    paused = true;

    FILE *file = path ? fopen(path, "w") : NULL;
    if (file) {
        fprintf(file, "%ld\n", calls);
        fclose(file);
    }
}

static bool is(const char *kind)
{
    return !paused && strcmp(fault, kind) == 0;
}

static bool allocation_fails(const void *caller)
{
    bool in_crypto = (uintptr_t)caller >= crypto_start && (uintptr_t)caller < crypto_end;

    if (!is(in_crypto || parsing ? "routine" : "alloc") || ++calls != fault_at)
        return false;
    errno = ENOMEM;
    return true;
}

void *malloc(size_t size)
{
    return allocation_fails(__builtin_return_address(0)) ? NULL : __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
    return allocation_fails(__builtin_return_address(0)) ? NULL : __libc_calloc(count, size);
}

void *realloc(void *memory, size_t size)
{
    return allocation_fails(__builtin_return_address(0)) ? NULL : __libc_realloc(memory, size);
}

static bool call_fails(bool grows)
{
    if (paused || !*fault || is("alloc") || is("routine"))
        return false;
    if (is("record"))
        raise(SIGSTOP);
    if (++calls == fault_at && (is("kill") || is("interrupt")))
        raise(is("kill") ? SIGKILL : SIGINT);
    errno = is("full") ? ENOSPC : EIO;
    return is("full") ? grows && fault_at && calls >= fault_at : is("io") && calls == fault_at;
}

#define WRAP(type, name, grows, parameters, ...)                                                   \
    type name parameters;                                                                          \
    type name parameters                                                                           \
    {                                                                                              \
        int before = errno;                                                                        \
                                                                                                   \
        if (call_fails(grows))                                                                     \
            return -1;                                                                             \
        errno = before;                                                                            \
        return REAL(name)(__VA_ARGS__);                                                            \
    }

WRAP(ssize_t, read, false, (int fd, void *data, size_t size), fd, data, size)
WRAP(ssize_t, pread64, false, (int fd, void *data, size_t size, off64_t at), fd, data, size, at)
WRAP(int, ftruncate64, false, (int fd, off64_t size), fd, size)
WRAP(int, rename, false, (const char *from, const char *to), from, to)
WRAP(int, link, true, (const char *from, const char *to), from, to)
WRAP(int, unlink, false, (const char *path), path)
WRAP(int, mkdir, true, (const char *path, mode_t mode), path, mode)
WRAP(int, mkostemp64, true, (char *pattern, int flags), pattern, flags)
WRAP(int, fchmod, false, (int fd, mode_t mode), fd, mode)
WRAP(int, flock, false, (int fd, int operation), fd, operation)
WRAP(int, access, false, (const char *path, int mode), path, mode)
WRAP(int, stat64, false, (const char *path, struct stat64 *status), path, status)
WRAP(int, lstat64, false, (const char *path, struct stat64 *status), path, status)
WRAP(int, fstat64, false, (int fd, struct stat64 *status), fd, status)

int fsync(int fd)
{
    const char *path = getenv("FAULT_SYNCS");
    struct stat64 status;

    if (call_fails(true))
        return -1;
    if (!path)
        return REAL(fsync)(fd);

    FILE *syncs = fopen(path, "a");
    if (!syncs || REAL(fstat64)(fd, &status) < 0)
        abort();
    fprintf(syncs, "%ju\n", (uintmax_t)status.st_ino);
    return fclose(syncs);
}

int open64(const char *path, int flags, ...)
{
    va_list rest;

    va_start(rest, flags);
    mode_t mode = flags & O_CREAT ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    return call_fails(flags & O_CREAT) ? -1 : REAL(open64)(path, flags, mode);
}

int open(const char *path, int flags, ...) __attribute__((alias("open64")));

/* Each write is cut short once, so that a fault can fall in the middle of one. */
static size_t part_of(size_t size)
{
    static bool second_half;

    second_half = !second_half;
    return second_half && size > 1 ? size / 2 : size;
}

ssize_t write(int fd, const void *data, size_t size)
{
    return call_fails(true) ? -1 : REAL(write)(fd, data, part_of(size));
}

ssize_t pwrite64(int fd, const void *data, size_t size, off64_t at)
{
    return call_fails(true) ? -1 : REAL(pwrite64)(fd, data, part_of(size), at);
}

/* With one thread, the n-th call is the same call in every run. */
int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                   void *argument);
int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                   void *argument)
{
    (void)thread, (void)attributes, (void)run, (void)argument;
    return EAGAIN;
}

void *json_loadb(const char *text, size_t size, size_t flags, void *error);
void *json_loadb(const char *text, size_t size, size_t flags, void *error)
{
    parsing = true;

    void *value = REAL(json_loadb)(text, size, flags, error);
    parsing = false;
    return value;
}

/* libgit2 starts by parsing the system's certificates, thousands of calls before any write. */
int git_libgit2_init(void);
int git_libgit2_init(void)
{
    paused = true;

    int result = REAL(git_libgit2_init)();
    paused = false;
    return result;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,bugprone-macro-parentheses) */
