#include "base/cleanup.h"

#include "base/arena.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

static const int signals[] = {SIGINT, SIGTERM, SIGHUP};

/* A lock and two temporary files can exist at a time; the rest is margin. */
static _Atomic(const char *) paths[8];

static void swap(const char *old, const char *new)
{
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        const char *expected = old;

        if (atomic_compare_exchange_strong(&paths[i], &expected, new))
            return;
    }
    abort();
}

void cleanup_add(const char *path)
{
    swap(NULL, path);
}

void cleanup_forget(const char *path)
{
    swap(path, NULL);
}

void cleanup_run(void)
{
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        const char *path = paths[i];

        if (path)
            unlink(path);
    }
}

static void on_signal(int number)
{
    cleanup_run();
    raise(number);
}

static void catch_signal(int number)
{
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = (int)SA_RESETHAND}, old;

    /* One that nohup ignores, or that a sanitizer handles, is left to them. */
    if (sigaction(number, NULL, &old) == 0 && old.sa_handler == SIG_DFL)
        sigaction(number, &action, NULL);
}

void cleanup_on_signals(void)
{
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        catch_signal(signals[i]);
    catch_signal(SIGSEGV);
    catch_signal(SIGABRT);
}

static bool mask_signals(int how)
{
    sigset_t set, old;

    sigemptyset(&set);
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        sigaddset(&set, signals[i]);
    return pthread_sigmask(how, &set, &old) == 0 && sigismember(&old, SIGTERM) == 1;
}

bool cleanup_hold_signals(void)
{
    return mask_signals(SIG_BLOCK);
}

void cleanup_release_signals(void)
{
    mask_signals(SIG_UNBLOCK);
}

bool cleanup_interrupted(void)
{
    struct sigaction action;
    sigset_t pending;

    if (sigpending(&pending) < 0)
        return false;
    /* One that is ignored, as under nohup, can be pending too. */
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        if (sigismember(&pending, signals[i]) == 1 && sigaction(signals[i], NULL, &action) == 0 &&
            action.sa_handler != SIG_IGN)
            return true;
    return false;
}
