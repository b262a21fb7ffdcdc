/* Standard output for data; standard error for diagnostics, progress and questions. */
#include "cli/cli.h"

#include "base/quote.h"
#include "base/text.h"

#include <errno.h>
#include <stdio.h>
#include <strings.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define NARROWEST 40
#define WIDEST 120

static struct terminal for_output, for_errors;
static bool progress_shown;
static int write_error;

static bool is_smart_terminal(int fd)
{
    return isatty(fd) && !text_is(text_from_environment("TERM"), "dumb");
}

static struct terminal examine_terminal(int fd, const char *color)
{
    struct terminal terminal = {.color = text_is(color, "always")};
    struct winsize size;

    if (text_is(color, "auto"))
        terminal.color = is_smart_terminal(fd) && !text_from_environment("NO_COLOR");
    if (ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_col)
        terminal.width = size.ws_col < NARROWEST ? NARROWEST
                         : size.ws_col > WIDEST  ? WIDEST
                                                 : size.ws_col;
    return terminal;
}

void output_setup(const struct options *options)
{
    for_output = examine_terminal(STDOUT_FILENO, options->color);
    for_errors = examine_terminal(STDERR_FILENO, options->color);
}

struct terminal output_terminal(void)
{
    return for_output;
}

bool output_is_terminal(void)
{
    return isatty(STDOUT_FILENO);
}

void output_write(struct bytes data)
{
    say_progress(NULL);
    if (!write_error &&
        (fwrite(data.data, 1, data.size, stdout) != data.size || fflush(stdout) != 0))
        write_error = errno;
}

void output_buffer(struct buf *text)
{
    output_write((struct bytes){buf_text(text), text->size});
    buf_release(text);
}

void output_outline(const struct outline *outline, const char *format)
{
    struct buf text = {0};

    if (text_is(format, "markdown")) {
        outline_to_markdown(outline, &text);
        buf_putc(&text, '\n');
    } else {
        outline_to_text(outline, for_output, &text);
    }
    output_buffer(&text);
}

void output_json(const json_t *document)
{
    struct buf text = {0};

    document_dump(document, &text);
    output_buffer(&text);
}

int output_finish(struct error *err)
{
    /* A reader that has seen enough, such as head, is no fault. */
    errno = write_error;
    return write_error && write_error != EPIPE ? error_errno(err, "cannot write the output") : 0;
}

void say_raw(struct buf *text)
{
    say_progress(NULL);
    fputs(buf_text(text), stderr);
    buf_release(text);
}

static void say_line(enum tone tone, const char *prefix, const char *line)
{
    struct buf text = {0};

    outline_paint(&text, for_errors, tone, prefix);
    quote_printable(&text, line);
    buf_putc(&text, '\n');
    say_raw(&text);
}

void say_error(const char *text)
{
    say_line(TONE_BAD, "statefix: ", text);
}

void say_trace(const char *line)
{
    say_line(TONE_PLAIN, "trace: ", line);
}

void say_outline(const struct outline *outline)
{
    struct buf text = {0};

    outline_to_text(outline, for_errors, &text);
    say_raw(&text);
}

void say_progress(const char *text)
{
    if (progress_shown)
        fputs("\r\x1b[K", stderr);
    progress_shown = text && is_smart_terminal(STDERR_FILENO);
    if (progress_shown)
        fprintf(stderr, "%.*s", NARROWEST - 1, text);
}

bool can_ask(void)
{
    return isatty(STDIN_FILENO) && isatty(STDERR_FILENO);
}

const char *ask_line(struct arena *arena, const char *question)
{
    struct buf text = {0};
    char answer[128];

    quote_printable(&text, question);
    buf_putc(&text, ' ');
    say_raw(&text);
    return fgets(answer, sizeof answer, stdin) ? text_trim(arena, answer) : "";
}

bool ask_yes(struct arena *arena, const char *question)
{
    const char *answer = ask_line(arena, arena_printf(arena, "%s [y/N]", question));

    return strcasecmp(answer, "y") == 0 || strcasecmp(answer, "yes") == 0;
}

int confirm(struct arena *arena, const struct options *options, const char *question,
            struct error *err)
{
    if (options->yes)
        return 0;
    if (!can_ask())
        return error_set(
            err, "there is no terminal to ask at, so nothing was changed; add --yes to go ahead");
    return ask_yes(arena, question) ? 0 : error_set(err, "cancelled; nothing was changed");
}

static void announce(const char *event, const char *name, const char *text)
{
    struct arena scratch = {0};
    struct outline outline = {.arena = &scratch};
    enum tone tone = text_is(event, "done") ? TONE_GOOD : TONE_WARNING;

    outline_add(&outline, (struct line){LINE_HEADING, tone, event, name, text});
    say_outline(&outline);
    arena_release(&scratch);
}

const struct console terminal_console = {say_progress, say_trace, announce, confirm};
